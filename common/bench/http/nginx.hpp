// nginx as one ordinary process on loopback, for the benchmark and for the client's tests.
#pragma once

#include <fstream>

#include <fmt/format.h>

#include <fibbench/driver/process.hpp>

namespace bench {

/// `servers` goes into the `http` block. It writes only inside `folder`, and has bound its
/// addresses when the constructor returns.
class Nginx : public Process {
 public:
  Nginx(const std::string& folder, const std::string& servers) : Process(prepare(folder, servers)) {
    const auto deadline = Clock::now() + Connection::default_patience;
    while (errors().find("event method") == std::string::npos) {
      if (wait(std::chrono::milliseconds(1)) || Clock::now() > deadline) {
        throw std::runtime_error("nginx did not start: " + errors());
      }
    }
  }

 private:
  static Launch prepare(const std::string& folder, const std::string& servers) {
    std::ofstream(folder + "/nginx.conf") << fmt::format(
        R"(daemon off; master_process off; pid nginx.pid; error_log stderr notice;
           events {{ worker_connections 512; }}
           http {{
             access_log off; keepalive_requests 1000000000; client_body_temp_path .;
             proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
             {}
           }})",
        servers);
    return {
        {"sh", "-c", R"(PATH=$PATH:/usr/sbin exec nginx -e stderr -p "$0" -c nginx.conf)", folder}};
  }
};

}  // namespace bench
