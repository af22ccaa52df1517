// A fixed pool of worker processes, as in PHP-FPM. Each accepts a client and serves it to its end,
// so one client more than there are workers must wait.

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "peer.hpp"

void work(Socket& listener, Protocol protocol, std::chrono::milliseconds wait) {
  while (true) {
    if (auto client = listener.try_accept()) serve_blocking(std::move(*client), protocol, wait);
  }
}

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, with a fixed pool of blocking worker processes.");
  int workers = 50;
  int wait_ms = 0;
  command_line.add_number("--workers", workers, 1, 1000, "Processes in the pool");
  command_line.add_number("--wait-ms", wait_ms, 0, 60'000, "Simulated I/O for each request");
  return command_line.run(argc, argv, [&](const Options& options) {
    Socket listener = service::listen_on(options, options.port);
    service::prepare_process(options);
    // A blocking accept wakes one worker for each client, where poll would wake them all.
    os::checked(fcntl(listener.number(), F_SETFL, 0), "make the listener block");
    const pid_t parent = getpid();
    for (int started = 0; started < workers; ++started) {
      if (os::checked(fork(), "start a worker") != 0) continue;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() == parent) work(listener, options.protocol, std::chrono::milliseconds(wait_ms));
      return;
    }
    service::announce("listening", listener.local_address());
    wait(nullptr);
    throw std::runtime_error("a worker died");
  });
}
