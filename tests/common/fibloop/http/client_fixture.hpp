// The HTTP client's peers in its tests: nginx, and our own server where a test must steer the peer.
#pragma once

#include <common/fibloop/dns/mock_server.hpp>
#include <common/fibloop/http/bodies.hpp>
#include <fibloop/http/client.hpp>
#include <fibloop/http/server.hpp>

namespace client_tests {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::HasSubstr;

class HttpClientAndNginx : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("nginx").empty() || find_program("openssl").empty()) {
      GTEST_SKIP() << "needs nginx-light and openssl";
    }
    certificate.emplace("DNS:good.test,IP:127.0.0.1");
    write_file(certificate->folder / "sparse", "");
    std::filesystem::resize_file(certificate->folder / "sparse", huge_size);
    nginx.emplace(certificate->folder / "", fmt::format(R"(server {{
        listen 127.0.0.1:{}; listen 127.0.0.1:{} ssl; listen "unix:{}"; root .; sendfile on;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        location /count {{ return 200 "$request_method $host $connection_requests"; }}
        location /away {{ return 302 http://127.0.0.1:$arg_port/; }}
        location /credentials {{ return 200 "[$http_authorization][$http_proxy_authorization]"; }}
        location /gzip/ {{ alias ./; gzip on; gzip_types *; gzip_comp_level 9; }}
        location /ready/ {{ alias ./; gzip_static on; }}
        location /moved {{ return 302 /count; }}
      }})",
                                                        plain, secure, socket_path()));
    names.keep_answering({2, 1});  // The first address refuses.
    client = http::Client({.authority_file = certificate->file, .dns = names.options()});
  }

  std::string url(std::string_view path) const {
    return fmt::format("http://good.test:{}{}", plain, path);
  }

  std::string socket_path() const { return certificate->folder / "socket"; }

  Loop loop;
  MockNameServer names;
  const int plain = bench::free_address().port();
  const int secure = bench::free_address().port();
  std::optional<Certificate> certificate;
  std::optional<bench::Nginx> nginx;
  http::Client client;
};

class HttpClient : public testing::Test {
 protected:
  http::Reply route(http::Request& request) {
    ++handled;
    if (request.path == "/count") {
      return count_bytes(request.read).then([](std::size_t total) {
        return http::Response{.body = std::to_string(total)};
      });
    }
    if (request.path == "/wait") {
      return gates.emplace_back().promise().then([] { return http::Response(); });
    }
    if (request.path == "/stall") {
      return http::Response{.read = [] { return sleep(1h).then([] { return std::string(); }); }};
    }
    if (request.path == "/expectation") return http::Response{.status = 417, .body = "no"};
    if (request.path.starts_with("/target")) return http::Response{.body = request.target};
    if (request.path == "/huge") return http::Response{.read = filler(16 * mebibyte, made)};
    if (request.path == "/go") {
      return http::Response{.status = std::stoi(request.query("status").value_or("302")),
                            .headers = {{"Location", request.query("to").value_or("/go")}}};
    }
    return http::Response{.headers = request.headers, .body = request.method + ' ' + request.body};
  }

  /// What the client makes of these exact bytes from a server.
  Promise<http::Response> answered_with(std::string bytes) {
    Listener listener("0");
    Promise<http::Response> response = client.get("http://" + listener.address().to_string());
    RawClient peer(result_of(listener.accept()));
    peer.read_through("\r\n\r\n");
    peer.send(std::move(bytes));
    return response;
  }

  Loop loop;
  int handled = 0;
  std::size_t made = 0;
  std::vector<Deferred<>> gates;
  http::Server server{[this](http::Request& request) { return route(request); },
                      {.stream_body_if =
                           [](const auto& request) {
                             return request.path == "/count" || request.path == "/expectation";
                           },
                       .half_close_limit = 10ms}};
  const os::Address address = server.listen("0");
  const std::string here = "http://" + address.to_string();
  http::Client client;
};

/// Sets or removes an environment variable while it lasts.
class Variable {
 public:
  Variable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* const earlier = std::getenv(name)) earlier_ = earlier;
    assign(value);
  }
  ~Variable() { assign(earlier_); }

 private:
  void assign(const std::optional<std::string>& value) {
    value ? ::setenv(name_, value->c_str(), 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> earlier_;
};

}  // namespace client_tests
