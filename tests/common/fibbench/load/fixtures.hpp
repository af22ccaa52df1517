// Servers for the load generator's tests: the real stages, and one that misbehaves to order.
#pragma once

#include <functional>
#include <future>

#include <fibbench/driver/process.hpp>

inline bench::Server start_stage(const std::string& program,
                                 std::vector<std::string> options = {}) {
  options.insert(options.begin(), {FIBLOOP_BIN_DIR "/" + program, "--port", "0"});
  return bench::Server({options});
}

/// Answers the greeting of one client, and then leaves it to the script.
class ScriptedServer {
 public:
  using Socket = fibloop::os::Socket;

  explicit ScriptedServer(const std::function<void(Socket&)>& script)
      : done_(std::async(std::launch::async, [this, script] {
          Socket client = accept();
          std::string greeting = client.read();
          if (greeting.empty()) {  // `fibbench load` first looks whether anyone listens.
            client = accept();
            greeting = client.read();
          }
          std::ignore = client.write(greeting);  // fibonacci(1) is 1.
          script(client);
          while (!client.read().empty()) continue;  // Until the client's reset throws.
        })) {}

  fibloop::os::Address address() const { return listener_.local_address(); }

 private:
  Socket accept() {
    bench::wait_until_ready(listener_.number(), fibloop::os::Direction::read,
                            bench::Clock::now() + std::chrono::seconds(30));
    return listener_.try_accept().value();
  }

  Socket listener_ = Socket::listen(fibloop::os::Address::parse("0"), 1);
  std::future<void> done_;
};
