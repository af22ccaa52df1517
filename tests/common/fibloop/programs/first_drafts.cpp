// Usage: first_drafts NAME [ARGUMENT]
// Small programs as a newcomer would write them. programs_test.cpp runs each in a process of its
// own.

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <regex>

#include <fibloop/fibloop.hpp>

namespace {

using namespace fibloop;
using namespace std::chrono_literals;

std::string argument;

void write_100000_bytes() { AsyncSocket(standard_output()).write(std::string(100'000, 'x')); }

void write_from_a_stream() { Stream::open(standard_output())->write(std::string(100'000, 'x')); }

void exit_in_a_task() {
  AsyncSocket output(standard_output());
  await(spawn([&] {
    output.write(std::string(100'000, 'x'));
    write_file(argument, "saved").detach();
    std::exit(3);
  }));
  std::puts("main went on");
}

void exit_while_writing_files() {
  AsyncSocket file(await(open_file(argument, FileMode::write)));
  file.send(std::string(1'000'000, 'x')).detach();
  append_file("/dev/stdout", "appended\n").detach();
  std::exit(0);
}

/// Until the script ends, or sends us SIGUSR1.
void run_script_on_our_streams() {
  std::puts("before");
  const ChildOptions options{.input = ChildStream::inherit,
                             .output = ChildStream::inherit,
                             .errors = ChildStream::inherit};
  const Promise<> told_to_stop = signalled(SIGUSR1);
  await(race(told_to_stop, run_command({"sh", "-c", argument}, options).then([](auto&&) {})));
}

void leave_a_fiber_waiting() {
  std::string local(100, 'x');
  run([&] {
    spawn([&] {
      const os::ScopeExit guard([&] { fmt::print("unwound with {} bytes\n", local.size()); });
      await(sleep(1h));
    }).detach();
    await(sleep(1ms));
  });
  std::puts("run returned");
}

void fail_unseen() {
  run([] {
    spawn([] { throw std::runtime_error("oops"); }, "uploader").then([] {}).detach();
    await(sleep(1ms));
  });
}

void fail_three_times_for_one_reason() {
  run([] {
    const Promise<> backend = sleep(1ms).then([] { throw std::runtime_error("backend down"); });
    try {
      await(task_group([&](TaskGroup& group) {
        for (const char* name : {"a", "b", "c"}) group.spawn([&] { await(backend); }, name);
      }));
    } catch (const std::exception& error) {
      fmt::print("caught: {}\n", error.what());
    }
  });
}

void exit_with_a_full_static_listener() {
  Loop::current();
  static Listener listener("0", {.max_connections = 1});
  static const os::Socket caller = os::Socket::start_connect(listener.address());
  static const auto stream = Stream::open(await(listener.accept()));
  static const Promise<Connection> second = listener.accept();
}

void retry_until_interrupted() {
  run([] {
    const Promise<> interrupted = signalled(SIGINT);
    const Handle dump = dump_tasks_on(SIGUSR1);
    const auto retry = [] {
      fmt::print("ready\n");
      std::fflush(stdout);
      while (true) {
        try {
          await(sleep(1s));
        } catch (const std::exception& error) {
          std::puts(error.what());
        }
      }
    };
    await(race(spawn(retry, "retrier"), interrupted));
  });
}

void read_standard_input_briefly() {
  fmt::print("{}\n", run([] { return timeout(read_file("/dev/stdin"), 100ms); }));
}

void read_standard_input() {
  run([] { AsyncSocket(standard_input()).read(); });
}

/// One side of a fork exits, and the other must still hear a client, with no help from a timer.
void fork_and_exit(bool parent_exits) {
  const Loop loop({.backend = argument});
  ThreadPool pool;
  await(pool.submit([] {}));
  AsyncSocket output(standard_output());
  Listener listener("0");
  const Promise<Connection> client = listener.accept();
  output.write("queued ");
  std::array<int, 2> alive{};
  if (::pipe(alive.data()) < 0) return;

  if ((::fork() != 0) == parent_exits) return;
  ::close(alive[1]);
  await(readable(alive[0]));
  const os::Socket caller = os::Socket::start_connect(listener.address());
  await(timeout(client, 10s));
  output.write(await(pool.submit([] { return "heard"; })));
}

void fork_in_mid_send() {
  AsyncSocket output(standard_output());
  output.send(std::string(1'000'000, 'x')).detach();
  if (::fork() == 0) std::exit(0);
}

void leave_in_mid_pipe(Callback leave) {
  auto [near, far] = socket_pair();
  pipe(Stream::open(std::move(near)), Stream::open(await(connect(argument))));
  leave();
}

void end_in_mid_write() {
  run([] {
    spawn([] { AsyncSocket(standard_output()).write(std::string(1'000'000, 'x')); }).detach();
    yield();
  });
}

void write_to_an_unread_terminal() {
  const os::Descriptor far_side(::posix_openpt(O_RDWR | O_NOCTTY));
  ::unlockpt(far_side.number());
  const os::Descriptor terminal(::open(::ptsname(far_side.number()), O_RDWR | O_NOCTTY));
  AsyncSocket output(one_way(os::Descriptor(::dup(terminal.number())), os::Direction::write));
  output.write(std::string(200'000, '\n'));
  const Promise<> sent = output.flush();
  await(sleep(50ms));
  const bool still_blocking = (::fcntl(terminal.number(), F_GETFL) & O_NONBLOCK) == 0;
  fmt::print("the loop goes on, pending: {}, blocking: {}\n", sent.pending(), still_blocking);
  sent.cancel();
  output.stream().close();
}

/// Run as root. It becomes nobody while its child stays root, as if the child were sudo.
void kill_without_permission() {
  std::optional<ChildProcess> child(std::in_place, std::vector<std::string>{"sleep", "60"});
  const pid_t id = child->id();
  if (::setresuid(65534, 65534, 0) < 0) return;
  std::puts(message_of(outcome_of([&] { child->kill(); }).error).c_str());
  child.reset();
  await(sleep(1ms));
  std::puts("the loop goes on");
  if (::setresuid(0, 0, 0) == 0) ::kill(id, SIGKILL);
}

void start_a_grandchild() {
  run([] { await(run_command({"sh", "-c", "sleep 60 & echo $! >\"$0\"; wait", argument})); });
}

void match_400_letters() {
  const auto match = [] { return std::regex_match(std::string(400, 'a'), std::regex("a*")); };
  fmt::print("{}\n", await(spawn(match)));
}

int descend(int depth) {
  std::array<volatile char, 1000> frame{};
  return depth == 0 ? 0 : descend(depth - 1) + 1 + frame.back();
}

void use_four_megabytes_of_stack(std::size_t stack_size) {
  const auto deep = [] { return descend(4000); };
  fmt::print("{}\n", await(spawn(deep, {.name = "diver", .stack_size = stack_size})));
}

const std::map<std::string, std::function<void()>> programs{
    {"write", write_100000_bytes},
    {"write-in-run", [] { run(write_100000_bytes); }},
    {"write-from-a-stream", write_from_a_stream},
    {"write-on-own-loop",
     [] {
       const Loop loop;
       write_from_a_stream();
     }},
    {"write-file", [] { await(write_file(argument, "text\n")); }},
    {"queue-file-writes",
     [] {
       for (const char* text : {"first", "second", "last"}) write_file(argument, text).detach();
     }},
    {"save-input", [] { await(write_file(argument, await(read_file("/dev/stdin")))); }},
    {"exit-while-writing-files", exit_while_writing_files},
    {"inherit", run_script_on_our_streams},
    {"exit", exit_in_a_task},
    {"exit-in-run", [] { run(exit_in_a_task); }},
    {"leave-a-fiber", leave_a_fiber_waiting},
    {"fail-unseen", fail_unseen},
    {"fail-three-times", fail_three_times_for_one_reason},
    {"static-listener", exit_with_a_full_static_listener},
    {"retry", retry_until_interrupted},
    {"read-briefly", read_standard_input_briefly},
    {"read-to-the-end", [] { fmt::print("{} bytes\n", await(read_file("/dev/stdin")).size()); }},
    {"read", read_standard_input},
    {"child-exits", [] { fork_and_exit(false); }},
    {"parent-exits", [] { fork_and_exit(true); }},
    {"fork-in-mid-send", fork_in_mid_send},
    {"exit-in-mid-pipe", [] { leave_in_mid_pipe([] { std::exit(0); }); }},
    {"die-in-mid-pipe", [] { leave_in_mid_pipe([] { std::raise(SIGKILL); }); }},
    {"end-in-mid-write", end_in_mid_write},
    {"terminal", write_to_an_unread_terminal},
    {"refused-kill", kill_without_permission},
    {"grandchild", start_a_grandchild},
    {"match-400", match_400_letters},
    {"recurse", [] { use_four_megabytes_of_stack(std::stoul(argument)); }},
    {"recurse-on-a-roomy-loop",
     [] {
       const Loop loop({.stack_size = 64 << 20});
       use_four_megabytes_of_stack(0);
     }},
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) argument = argv[2];
  programs.at(argv[1])();
} catch (const std::exception& error) {
  fmt::print(stderr, "main caught: {}\n", error.what());
  return 2;
}
