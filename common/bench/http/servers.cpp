#include <bench/http/servers.hpp>

#include <filesystem>
#include <mutex>

#include <bench/http/bodies.hpp>
#include <bench/http/nginx.hpp>
#include <fibbench/compare/machine.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;

const std::string key_file = BENCH_SCRATCH_DIR "/key.pem";
const std::string static_folder = BENCH_SCRATCH_DIR "/static";

/// Makes the certificate and the static files.
void make_files() {
  const Process openssl({{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                          "/CN=localhost", "-out", certificate_file, "-keyout", key_file}});
  if (openssl.wait(30s) != 0) throw std::runtime_error("openssl failed: " + openssl.errors());
  std::filesystem::create_directories(static_folder);
  std::ofstream(static_folder + "/bulk") << bulk_body;
  std::ofstream(static_folder + "/page.html") << page_body;
}

WebServer start(const Launch& launch) {
  const auto server = std::make_shared<const Server>(launch);
  return {server, server->address()};
}

std::once_flag files_made;

}  // namespace

WebServer start_fibloop(const Cores& cores) {
  std::call_once(files_made, make_files);
  WebServer server =
      start({{FIBLOOP_BIN_DIR "/http_fibloop", certificate_file, key_file, static_folder}, cores});
  server.tls_address = announced_address(server.process->wait_for_line("TLS on ", 10s));
  return server;
}

WebServer start_nginx(const Cores& cores, bool sendfile) {
  std::call_once(files_made, make_files);
  const fibloop::os::Address plain = free_address();
  const fibloop::os::Address secure = free_address();
  const auto nginx =
      std::make_shared<const Nginx>(BENCH_SCRATCH_DIR, fmt::format(
                                                           R"(server {{
           listen {0}; listen {1} ssl; root .; sendfile {2}; tcp_nopush {2};
           ssl_protocols TLSv1.3; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
           location = /plain {{ return 200 {3:?}; }}
           location = /bulk {{ root static; }}
         }})",
                                                           plain.to_string(), secure.to_string(),
                                                           sendfile ? "on" : "off", short_body));
  pin(nginx->id(), cores);
  return {nginx, plain, secure};
}

WebServer start_go(const Cores& cores) { return start({{FIBLOOP_BIN_DIR "/http_go"}, cores}); }

WebServer start_node(const Cores& cores) {
  return start({{"node", BENCH_SOURCE_DIR "/server.mjs"}, cores});
}

WebServer start_uwebsockets(const Cores& cores) {
  return start({{FIBLOOP_BIN_DIR "/http_uwebsockets"}, cores});
}

}  // namespace bench
