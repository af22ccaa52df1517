// Several loops behind one address, and how they start and end together.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <latch>
#include <set>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/fibloop.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Three loops that tell each client their index. They run until SIGUSR1.
class ThreeLoops {
 public:
  explicit ThreeLoops(const std::string& wanted) {
    thread_ =
        std::jthread([this, wanted] { run_on_every_core([&] { serve(wanted); }, {.loops = 3}); });
    ready_.wait();
  }
  ~ThreeLoops() { ::kill(::getpid(), SIGUSR1); }

  std::array<os::Address, 3> addresses;

 private:
  void serve(const std::string& wanted) {
    Listener listener(wanted);
    listener.serve([](Connection connection) {
      const auto stream = Stream::open(std::move(connection));
      stream->write(std::to_string(loop_index()));
      stream->end();
    });
    addresses.at(loop_index()) = listener.address();
    const Promise<> stop = signalled(SIGUSR1);
    ready_.count_down();
    await(stop);
  }

  std::latch ready_{3};
  std::jthread thread_;
};

std::string ask_which_loop(const os::Address& address) {
  return run([&] { return AsyncSocket(await(connect(address))).read(); });
}

TEST(EveryCore, ByDefaultEachCoreHasALoopOnAThreadOfItsOwn) {
  std::mutex mutex;
  std::set<int> indices;
  std::set<std::thread::id> threads;
  run_on_every_core([&]() -> Promise<> {
    co_await sleep(1ms);
    const std::lock_guard lock(mutex);
    indices.insert(loop_index());
    threads.insert(std::this_thread::get_id());
  });
  EXPECT_EQ(std::ssize(indices), os::usable_cores());
  EXPECT_EQ(*indices.rbegin(), os::usable_cores() - 1);
  EXPECT_EQ(threads.size(), indices.size());
}

TEST(EveryCore, AllLoopsAnswerOnOneDatagramAddressAndEachHasAPortOfItsOwnToAskFrom) {
  const support::TemporaryFolder folder;
  const os::Address free_port = run([] { return DatagramSocket::bind("0").address(); });
  for (const os::Address& address : {free_port, os::Address::parse("unix:" + folder / "socket")}) {
    std::latch bound(3);
    std::atomic<int> received = 0;
    std::array<std::uint16_t, 3> own_ports{};
    const auto serve = [&] {
      DatagramSocket server = DatagramSocket::bind(address);
      const DatagramSocket own = DatagramSocket::bind("0");
      own_ports.at(loop_index()) = own.address().port();
      bound.arrive_and_wait();
      const Promise<> all_received = signalled(SIGUSR1);
      const Promise<> serving = spawn([&] {
        while (await(server.receive()).bytes == "hello" && ++received < 30) continue;
        std::raise(SIGUSR1);
      });
      for (int n = 0; n < 10; ++n) await(DatagramSocket::connect(address).send("hello"));
      await(all_received);
      serving.cancel();
      outcome_of([&] { await(serving); });
    };
    run_on_every_core(serve, {.loops = 3});
    EXPECT_EQ(received, 30);
    EXPECT_EQ(std::set(own_ports.begin(), own_ports.end()).size(), 3);
  }
}

TEST(EveryCore, AllLoopsServeOnePortThatNoOtherProgramCanJoin) {
  const ThreeLoops loops("0");
  const os::Address address = loops.addresses[0];
  EXPECT_THAT(loops.addresses, testing::Each(address));

  std::set<std::string> answers;
  for (int client = 0; client < 100; ++client) answers.insert(ask_which_loop(address));
  EXPECT_THAT(answers, testing::ElementsAre("0", "1", "2"));

  EXPECT_THAT([&] { run_on_every_core([&] { const Listener second_copy(address); }); },
              ThrowsMessage<std::system_error>(HasSubstr("already in use")));
}

TEST(EveryCore, TwoListenersOnPortZeroAreTwoSharedPorts) {
  std::array<std::pair<int, int>, 2> ports;
  std::latch both_listen(2);
  const auto listen_twice = [&] {
    const Listener first("0");
    const Listener second("0");
    ports.at(loop_index()) = {first.address().port(), second.address().port()};
    both_listen.arrive_and_wait();
  };
  run_on_every_core(listen_twice, {.loops = 2});
  EXPECT_EQ(ports[0], ports[1]);
  EXPECT_NE(ports[0].first, ports[0].second);
}

TEST(EveryCore, AUnixSocketIsSharedAndItsFileGoesWithTheLastLoop) {
  const std::string path = fmt::format("{}every-core-{}.sock", testing::TempDir(), ::getpid());
  {
    const ThreeLoops loops("unix:" + path);
    EXPECT_THAT(ask_which_loop(loops.addresses[2]), testing::AnyOf("0", "1", "2"));
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(EveryCore, ALoopThatIsSlowToStartStillGetsTheSignalAndOnlyOnce) {
  std::latch first_has_had_it(1);
  std::atomic<int> heard = 0;
  const auto main_task = [&] {
    if (loop_index() == 0) {
      const Promise<> signal = signalled(SIGUSR1);
      std::raise(SIGUSR1);
      await(signal);
      first_has_had_it.count_down();
    } else {
      first_has_had_it.wait();
      await(timeout(signalled(SIGUSR1), 10s));
    }
    ++heard;
    EXPECT_THROW(await(timeout(signalled(SIGUSR1), 10ms)), TimedOut);
  };
  run_on_every_core(main_task, {.loops = 3});
  EXPECT_EQ(heard, 3);
  EXPECT_EQ(std::signal(SIGUSR1, SIG_DFL), SIG_DFL);
}

TEST(EveryCore, OneFailureCancelsTheOtherLoopsAndIsThrownAfterTheirCleanUp) {
  std::latch others_wait(2);
  std::atomic<int> cleaned_up = 0;
  const auto main_task = [&] {
    if (loop_index() == 1) {
      others_wait.wait();
      throw std::runtime_error("no database");
    }
    others_wait.count_down();
    EXPECT_THROW(await(sleep(1h)), Cancelled);
    await(sleep(1ms));
    ++cleaned_up;
  };
  EXPECT_THAT([&] { run_on_every_core(main_task, {.loops = 3}); },
              ThrowsMessage<std::runtime_error>("no database"));
  EXPECT_EQ(cleaned_up, 2);
}

TEST(EveryCore, MistakesAreNamed) {
  const auto nothing = [] {};
  EXPECT_THAT([&] { run_on_every_core(nothing, {.loops = 0}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("from 1 to 1024")));
  EXPECT_THAT([&] { run_on_every_core(nothing, {.loop = {.backend = "kqueue"}}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("kqueue")));
  EXPECT_THAT([&] { run([&] { run_on_every_core(nothing); }); },
              ThrowsMessage<std::logic_error>(HasSubstr("call it from main")));

  std::async(std::launch::async, [] {
    ThreadPool made_outside;
    EXPECT_THAT([&] { run_on_every_core([&] { await(made_outside.submit([] {})); }); },
                ThrowsMessage<std::logic_error>(HasSubstr("thread")));
  }).get();
}

}  // namespace
}  // namespace runtime_test
