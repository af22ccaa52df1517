// The servers of `make compare-http`, all on one core.
#pragma once

#include <bench/http/load.hpp>
#include <bench/http/nginx.hpp>

namespace bench {

/// nginx serves the files in this folder.
inline const std::string scratch_folder = FIBLOOP_SCRATCH_DIR;
inline const std::string certificate_file = scratch_folder + "/certificate.pem";

struct Servers {
  Servers(const std::vector<int>& core, bool with_uwebsockets);
  ~Servers() { std::remove(nginx_unix.c_str()); }

  fibloop::os::Address nginx_plain = free_address();
  fibloop::os::Address nginx_secure = free_address();
  /// Not in the build folder, whose path may be too long for a socket.
  std::string nginx_unix = fmt::format("/tmp/compare_http.{}.sock", nginx_plain.port());
  Nginx nginx;
  Server ours;
  Server go;
  Server node;
  std::optional<Server> uwebsockets;
};

inline Endpoint endpoint_of(const Server& server) { return {server.id(), server.address()}; }

}  // namespace bench
