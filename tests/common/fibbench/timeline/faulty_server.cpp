// A learner's copy gone wrong: it accepts a client, and then hangs, crashes or never stops
// replying.

#include <unistd.h>

#include <csignal>
#include <tuple>

#include <service/stage.hpp>

namespace {

[[noreturn]] void reply_for_ever(Socket& client) {
  while (true) std::ignore = client.write("55\n");
}

}  // namespace

int main(int argc, char** argv) {
  CommandLine command_line("A server that fails.");
  bool crash = false;
  bool repeat = false;
  command_line.add_flag("--repeat", repeat, "Send a reply again and again");
  command_line.add_flag("--crash", crash, "Crash, where it would otherwise hang");
  return command_line.run(argc, argv, [&](const Options& options) {
    Listener listener(options);
    trace::spawned(1);
    trace::runs(1);
    Socket client = listener.accept();
    client.read();
    if (crash) std::raise(SIGKILL);
    try {
      if (repeat) reply_for_ever(client);
    } catch (const std::system_error& failure) {
      report_failure(failure);
    }
    while (true) pause();
  });
}
