// fibloop's runtime, used in the plainest way: a fiber per connection that writes each reply
// separately. Merging those writes is left to the runtime. It computes heavy requests on the loop.

#include <chrono>

#include <fibloop/io.hpp>

#include "peer.hpp"

void handle_client(fibloop::AsyncSocket client, service::RequestParser parser,
                   std::chrono::milliseconds wait) try {
  while (!parser.finished()) {
    for (const service::Request& request : parser.feed(client.read())) {
      if (wait.count() > 0) fibloop::await(fibloop::sleep(wait));
      client.write(service::reply_to(request));
    }
  }
} catch (const std::exception& failure) {
  service::report_failure(failure);
}

int main(int argc, char** argv) {
  service::CommandLine command_line("Fibonacci over TCP, with a fibloop fiber per connection.");
  int wait_ms = 0;
  command_line.add_number("--wait-ms", wait_ms, 0, 60'000, "Simulated I/O for each request");
  return command_line.run(argc, argv, [&](const service::Options& options) {
    fibloop::Loop loop;
    fibloop::Listener listener(start_listening(options));
    listener.serve([&](fibloop::Connection connection) {
      fibloop::AsyncSocket socket(std::move(connection),
                                  {.read_size = fibloop::os::Socket::read_size});
      fibloop::spawn([&, client = std::move(socket)]() mutable {
        handle_client(std::move(client), service::RequestParser(options.protocol),
                      std::chrono::milliseconds(wait_ms));
      }).detach();
    });
    loop.run();
  });
}
