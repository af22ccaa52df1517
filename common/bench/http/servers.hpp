// Starts the servers of `make compare-http`, each on the given cores.
#pragma once

#include <memory>
#include <vector>

#include <fibbench/driver/process.hpp>

namespace bench {

using Cores = std::vector<int>;

/// The server lives for as long as a copy of this does.
struct WebServer {
  std::shared_ptr<const Process> process;
  fibloop::os::Address address;
  std::optional<fibloop::os::Address> tls_address{};
};

inline const std::string certificate_file = BENCH_SCRATCH_DIR "/certificate.pem";

WebServer start_fibloop(const Cores& cores);
WebServer start_nginx(const Cores& cores, bool sendfile = false);
WebServer start_go(const Cores& cores);
WebServer start_node(const Cores& cores);
WebServer start_uwebsockets(const Cores& cores);

}  // namespace bench
