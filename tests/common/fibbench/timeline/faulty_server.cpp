// A learner's copy gone wrong: it accepts a client, and then hangs or crashes.

#include <unistd.h>

#include <csignal>

#include <service/stage.hpp>

int main(int argc, char** argv) {
  CommandLine command_line("A server that fails.");
  bool crash = false;
  command_line.add_flag("--crash", crash, "Crash, where it would otherwise hang");
  return command_line.run(argc, argv, [&](const Options& options) {
    Listener listener(options);
    trace::spawned(1);
    trace::runs(1);
    Socket client = listener.accept();
    client.read();
    if (crash) std::raise(SIGKILL);
    while (true) pause();
  });
}
