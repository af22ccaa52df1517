// fibloop's runtime as its manual has it: a coroutine per connection, which awaits each line and
// each reply. It computes heavy requests on the loop.

#include <fibloop/io.hpp>

#include "peer.hpp"

fibloop::Promise<> handle_client(fibloop::AsyncSocket client, int max_n) {
  try {
    while (true) {
      const std::optional<std::string> line = co_await client.receive_line();
      if (!line) co_return;
      const std::optional<service::Request> request = service::parse_request(*line, max_n);
      if (request) co_await client.send(service::reply_to(*request));
    }
  } catch (const std::exception& failure) {
    service::report_failure(failure);
  }
}

int main(int argc, char** argv) {
  service::CommandLine command_line("Fibonacci over TCP, with a fibloop coroutine per connection.");
  return command_line.run(argc, argv, [&](const service::Options& options) {
    fibloop::Loop loop;
    fibloop::Listener listener(start_listening(options));
    listener.serve([&](fibloop::Connection connection) {
      handle_client(fibloop::AsyncSocket(std::move(connection)), options.protocol.max_n).detach();
    });
    loop.run();
  });
}
