// A thread per connection: blocking calls, and the kernel as the scheduler.

#include "peer.hpp"

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, with a thread per connection.");
  return command_line.run(argc, argv, [](const Options& options) {
    Listener listener(options);
    while (true) {
      try {
        std::thread(serve_blocking, listener.accept(), options.protocol, std::chrono::seconds(0))
            .detach();
      } catch (const std::system_error& out_of_threads) {
        report_failure(out_of_threads);
      }
    }
  });
}
