// Explores every waiting call of the async, io and work layers, alone and in races. No item may be
// lost, doubled or reordered, and a call that reports cancellation must have had no effect. The
// explorer itself looks for tasks and descriptors that are left behind.

#include <sys/wait.h>

#include <csignal>
#include <map>
#include <numeric>

#include <gmock/gmock.h>

#include <fibloop/fibloop.hpp>
#include <support/explore.hpp>
#include <support/files.hpp>

namespace {

using namespace fibloop;
using namespace std::chrono_literals;
using support::explore_fully;

/// Something that carries the numbers 0 to 9 from a sender to a receiver, in order.
struct Route {
  std::function<Operation<>(int)> send;
  std::function<Operation<int>()> receive;
};

Route channel_route(std::size_t capacity) {
  const Channel<int> channel(capacity);
  return {[=](int item) { return channel.send(item); },
          [=] { return channel.receive().then([](std::optional<int> item) { return *item; }); }};
}

/// Each item is a digit and a newline, which `read` takes.
Route socket_route(std::function<Operation<int>(AsyncSocket&)> read) {
  auto [near, far] = socket_pair();
  const auto writer =
      std::make_shared<AsyncSocket>(std::move(near), StreamLimits{.high_water_mark = 3});
  const auto reader = std::make_shared<AsyncSocket>(std::move(far));
  return {[=](int item) { return writer->send(fmt::format("{}\n", item)); },
          [=] { return read(*reader); }};
}

int number_in(const std::optional<std::string>& text) { return std::stoi(text.value()); }

Route datagram_route() {
  const auto receiver = std::make_shared<DatagramSocket>(DatagramSocket::bind("0"));
  const auto sender =
      std::make_shared<DatagramSocket>(DatagramSocket::connect(receiver->address()));
  return {
      [=](int item) { return sender->send(std::to_string(item)); },
      [=] {
        return receiver->receive().then([](const Datagram& got) { return number_in(got.bytes); });
      }};
}

const std::map<std::string, std::function<Route()>> routes{
    {"Rendezvous", [] { return channel_route(0); }},
    {"Channel", [] { return channel_route(2); }},
    {"Lines",
     [] { return socket_route([](auto& from) { return from.receive_line().then(number_in); }); }},
    {"Delimited",
     [] {
       return socket_route([](auto& from) { return from.receive_until("\n").then(number_in); });
     }},
    {"Blocks",
     [] {
       return socket_route([](auto& from) { return from.receive_exactly(2).then(number_in); });
     }},
    {"Datagrams", datagram_route}};

/// How the explored task waits, when it has a choice of two.
enum class Manner { alone, timeout, race, select, any, coroutine };

template <typename T>
Promise<T> in_a_coroutine(Operation<T> operation) {
  co_return co_await operation;
}

/// Waits for one of the two, and returns which has happened, with its value.
template <typename T>
std::pair<int, Value<T>> wait_for_one(Manner manner, int turn,
                                      const std::function<Operation<T>(int)>& make) {
  const auto tagged = [&](int index) {
    return make(index).then(
        [index](auto... value) { return std::pair(index, Value<T>(value...)); });
  };
  switch (manner) {
    case Manner::alone:
      return await(tagged(turn % 2));
    case Manner::coroutine:
      return await(in_a_coroutine(tagged(turn % 2)));
    case Manner::race:
      return await(race(tagged(0), tagged(1)));
    case Manner::any:
      return await(any(tagged(0), tagged(1)));
    case Manner::select:
      while (true) {
        const auto event = await(select(make(0), make(1), sleep(1s)));
        if (event.index() == 0) return {0, std::get<0>(event)};
        if (event.index() == 1) return {1, std::get<1>(event)};
      }
    default:
      while (true) {
        try {
          return await(timeout(tagged(turn % 2), 1s));
        } catch (const TimedOut&) {  // NOLINT(bugprone-empty-catch): it tries again.
        }
      }
  }
}

std::vector<int> numbers_below(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void pause_at_random(Trial& trial) {
  if (const std::size_t seconds = trial.pick(4); seconds > 1) await(sleep((seconds - 1) * 1s));
}

using Choice = std::tuple<std::string, Manner>;
class ExploredRoutes : public testing::TestWithParam<Choice> {
 protected:
  static std::array<Route, 2> two_routes() {
    const auto& make = routes.at(std::get<std::string>(GetParam()));
    return {make(), make()};
  }
  static Manner manner() { return std::get<Manner>(GetParam()); }
};

std::string name_of(const testing::TestParamInfo<Choice>& info) {
  constexpr std::array manners{"Alone", "Timeout", "Race", "Select", "Any", "Coroutine"};
  return std::get<0>(info.param) + manners.at(static_cast<int>(std::get<1>(info.param)));
}

INSTANTIATE_TEST_SUITE_P(All, ExploredRoutes,
                         testing::Combine(testing::Values("Rendezvous", "Channel", "Lines",
                                                          "Delimited", "Blocks", "Datagrams"),
                                          testing::Values(Manner::alone, Manner::timeout,
                                                          Manner::race, Manner::select, Manner::any,
                                                          Manner::coroutine)),
                         name_of);

TEST_P(ExploredRoutes, ACancelledReceiverLeavesTheRestInOrder) {
  explore_fully([](Trial& trial) {
    constexpr int items = 3;
    const std::array<Route, 2> both = two_routes();
    std::array<std::vector<int>, 2> received;
    await(task_group([&](TaskGroup& group) {
      for (const Route& route : both) {
        group.spawn([&] {
          for (const int item : numbers_below(items))
            pause_at_random(trial), await(route.send(item));
        });
      }
      await(trial.spawn([&] {
        for (int turn = 0; turn < 2 * items; ++turn) {
          const auto [index, item] =
              wait_for_one<int>(manner(), turn, [&](int which) { return both[which].receive(); });
          received[index].push_back(item);
        }
      }));
      for (const int index : {0, 1}) {
        while (received[index].size() < items)
          received[index].push_back(await(both[index].receive()));
      }
    }));
    EXPECT_THAT(received, testing::Each(numbers_below(items)));
  });
}

TEST_P(ExploredRoutes, ACancelledSenderHasSentJustWhatItWasToldOf) {
  explore_fully([](Trial& trial) {
    constexpr int last = 9;
    const std::array<Route, 2> both = two_routes();
    std::array<int, 2> sent{};
    std::array<std::vector<int>, 2> received;
    await(task_group([&](TaskGroup& group) {
      for (const int index : {0, 1}) {
        group.spawn([&, index] {
          for (int item = 0; (item = await(both[index].receive())) != last;
               pause_at_random(trial)) {
            received[index].push_back(item);
          }
        });
      }
      await(trial.spawn([&] {
        for (int turn = 0; turn < 6; ++turn) {
          const auto send = [&](int which) { return both[which].send(sent[which]); };
          ++sent[wait_for_one<void>(manner(), turn, send).first];
        }
      }));
      for (const Route& route : both) await(route.send(last));
    }));
    for (const int index : {0, 1}) EXPECT_EQ(received[index], numbers_below(sent[index]));
  });
}

TEST(Explored, LocksAreNeverLostOrHeldTwice) {
  explore_fully([](Trial& trial) {
    Mutex mutex;
    Semaphore semaphore(1);
    std::array<int, 2> holders{};
    const auto work = [&] {
      for (int turn = 0; turn < 3; ++turn) {
        const auto permit = await(select(mutex.lock(), semaphore.acquire()));
        EXPECT_EQ(++holders.at(permit.index()), 1);
        const os::ScopeExit leave([&] { --holders.at(permit.index()); });
        pause_at_random(trial);
      }
    };
    await(all(spawn(work), trial.spawn(work), spawn(work)));
    EXPECT_TRUE(mutex.try_lock() && semaphore.try_acquire());
  });
}

TEST(Explored, ARaceOfAcceptsLosesNoClient) {
  explore_fully([](Trial& trial) {
    std::array listeners{Listener("0"), Listener("0", {.max_connections = 1})};
    const Promise<> clients = spawn([&] {
      for (const int item : numbers_below(4)) {
        pause_at_random(trial);
        await(connect(listeners.at(item % 2).address()))->try_write(std::to_string(item));
      }
    });
    std::vector<std::string> heard;
    std::optional<AsyncSocket> client;
    const auto serve = [&] {
      while (heard.size() < 4) {
        if (!client) client.emplace(await(race(listeners[0].accept(), listeners[1].accept())));
        heard.push_back(client->read());
        client.reset();
      }
    };
    await(trial.spawn(serve));
    serve();
    await(clients);
    EXPECT_THAT(heard, testing::UnorderedElementsAre("0", "1", "2", "3"));
  });
}

TEST(Explored, ALargeSendAFlushAndACloseSendAllOrNothing) {
  explore_fully([](Trial& trial) {
    const std::string large(100'000, 'x');
    auto [near, far] = socket_pair();
    const Promise<std::string> received = spawn([reader = AsyncSocket(std::move(far))]() mutable {
      std::string all;
      for (std::string piece; !(piece = reader.read()).empty();) all += piece;
      return all;
    });
    const bool finished = await(trial.spawn([&, writer = AsyncSocket(std::move(near))]() mutable {
      writer.write(large);
      writer.write("!");
      await(writer.flush());
      await(writer.close());
    }));
    const std::string all = await(received);
    EXPECT_TRUE(all == large + "!" || (!finished && (all == large || all.empty())));
  });
}

TEST(Explored, WaitsWithNoEffectLeaveNothingBehind) {
  explore_fully([] {
    Event event;
    WaitGroup group;
    group.add();
    const Handle timer = Loop::current().after(1s, [&] { event.set(), group.done(); });
    await(race(event.wait(), group.wait(), signalled(SIGUSR2)));
    Listener listener("0");
    const Connection connection = await(connect(listener.address()));
    await(race(readable(connection->number()), writable(connection->number())));
    await(listener.drain());
    yield();
  });
}

TEST(Explored, NoChildOutlivesItsGroupOrItsCombinator) {
  explore_fully([] {
    int alive = 0;
    const auto child = [&alive](Delay delay) {
      return spawn([&alive, delay] {
        ++alive;
        const os::ScopeExit clean_up([&] { await(uncancellable(sleep(1s))), --alive; });
        await(sleep(delay));
      });
    };
    const os::ScopeExit check([&] { EXPECT_EQ(alive, 0); });
    await(task_group([&](TaskGroup& group) {
      group.spawn(race(child(1s), child(1h)));
      group.spawn([&] { await(any(child(2s), child(1h))); });
      await(all(child(1s), settle(std::vector{child(1s), child(3s)})));
    }));
  });
}

TEST(Explored, APoolJobThatRanIsDeliveredAndOneThatWasCancelledNeverRan) {
  explore_fully([](Trial& trial) {
    ThreadPool pool;
    std::atomic<int> ran = 0;
    int delivered = 0;
    await(trial.spawn([&] {
      while (delivered < 3) delivered = await(timeout(pool.submit([&] { return ++ran; }), 1min));
    }));
    await(pool.shutdown());
    EXPECT_EQ(ran, delivered);
  });
}

TEST(Explored, AFileHasJustTheWritesThatWereConfirmed) {
  explore_fully([](Trial& trial) {
    const support::TemporaryFolder folder;
    const std::string path = folder / "file";
    std::string confirmed = "old";
    await(write_file(path, confirmed));
    await(trial.spawn([&] {
      await(write_file(path, "new"));
      confirmed = "new";
      await(append_file(path, "er"));
      confirmed = "newer";
      EXPECT_EQ(await(read_file(path)), confirmed);
      EXPECT_EQ(AsyncSocket(await(open_file(path))).read_line(), confirmed);
    }));
    EXPECT_EQ(support::read_file(path), confirmed);
  });
}

TEST(Explored, ACommandIsKilledAndReaped) {
  explore_fully([] { EXPECT_EQ(await(run_command({"cat"}, {}, "hello")).output, "hello"); }, 1);
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

}  // namespace
