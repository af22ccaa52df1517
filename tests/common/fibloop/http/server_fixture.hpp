// What the HTTP server's tests share: a server with a path for each kind of handler.
#pragma once

#include <common/fibloop/http/bodies.hpp>
#include <fibloop/http/server.hpp>

namespace http_tests {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

inline std::string head(std::string_view line, std::string_view fields = "") {
  return fmt::format("{} HTTP/1.1\r\nHost: test\r\n{}\r\n", line, fields);
}

/// Sends the bytes, half-closes, and returns all that comes back.
inline std::string ask(const os::Address& address, const std::string& bytes) {
  RawClient client(address);
  client.send(bytes);
  client.stream().end_output();
  return client.read_to_end();
}

class HttpServer : public testing::Test {
 protected:
  HttpServer() {
    on_unobserved_error([this](std::exception_ptr error) { logged += message_of(error); });
  }
  ~HttpServer() override { on_unobserved_error({}); }

  os::Address start(http::ServerOptions options = {}) {
    options.stream_body_if = [](const http::Request& request) {
      return request.path.starts_with("/stream");
    };
    return server
        .emplace([this](http::Request& request) { return route(request); }, std::move(options))
        .listen("0");
  }

  os::Address start_with(http::Handler handler) {
    return server.emplace(std::move(handler)).listen("0");
  }

  http::Reply route(http::Request& request) {
    ++handled;
    const std::string& path = request.path;
    if (path == "/throw") throw std::runtime_error("the password");
    if (path == "/reject") return rejected<http::Response>(std::runtime_error("the password"));
    if (path == "/refuse") throw http::Refusal(403, "not you");
    if (path == "/status")
      return http::Response{.status = std::stoi(*request.query("n")), .body = "x"};
    if (path == "/header")
      return http::Response{.headers = {{*request.query("n"), *request.query("v")}}};
    if (path == "/then") return sleep(5ms).then([] { return http::Response{.body = "[then]"}; });
    if (path == "/fiber") {
      return spawn([&request] {
        await(sleep(1ms));
        return http::Response{.body = '[' + request.path + ']'};
      });
    }
    if (path == "/wait") return wait_for_gate(request);
    if (path == "/big") return http::Response{.body = std::string(mebibyte, 'x')};
    if (path == "/huge") return http::Response{.read = filler(huge_size, made)};
    if (path == "/broken") {
      return http::Response{.read = [calls = 0]() mutable {
        if (++calls > 1) throw std::runtime_error("the disk");
        return resolved<std::string>("part");
      }};
    }
    if (path == "/stream/echo") return http::Response{.read = std::move(request.read)};
    if (path == "/stream/unread") return http::Response{.read = filler(mebibyte / 16, made)};
    if (path == "/pause") return http::Response{.read = pause_after_a_part()};
    if (path == "/slow-to-end") return end_slowly();
    if (path == "/stream/wait") return wait_for_gate(request);
    if (path == "/stream/count") {
      return count_bytes(request.read).then([](std::size_t total) {
        return http::Response{.body = std::to_string(total)};
      });
    }
    return http::Response{.body = '[' + path + request.body + ']'};
  }

  Promise<http::Response> wait_for_gate(const http::Request& request) {
    const os::ScopeExit leave([&] { unwound = request.path; });
    co_await gate.promise();
    co_return http::Response{.body = "[waited]"};
  }

  /// A body that gives "part", and then what the gate does: its end, or its error.
  http::BodySource pause_after_a_part() {
    return [this, calls = 0]() mutable {
      if (++calls == 1) return resolved<std::string>("part");
      return gate.promise().then([] { return std::string(); });
    };
  }

  Promise<http::Response> end_slowly() {
    return sleep(1h).then([] { return http::Response(); }).finally([this] {
      return gate.promise();
    });
  }

  std::string logged;
  std::string unwound;
  int handled = 0;
  std::size_t made = 0;
  Loop loop;
  Deferred<> gate;
  std::optional<http::Server> server;
};

}  // namespace http_tests
