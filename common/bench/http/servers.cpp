#include <bench/http/servers.hpp>

#include <filesystem>

#include <bench/http/bodies.hpp>
#include <fibbench/compare/machine.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;
using fibloop::os::Address;

const std::string key_file = scratch_folder + "/key.pem";
const std::string static_folder = scratch_folder + "/static";

/// Makes the certificate and the static files, and returns nginx's `server` block.
std::string prepare_nginx(const Address& plain, const Address& secure, const std::string& path) {
  const Process openssl({{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                          "/CN=localhost", "-out", certificate_file, "-keyout", key_file}});
  if (openssl.wait(30s) != 0) throw std::runtime_error("openssl failed: " + openssl.errors());
  std::filesystem::create_directories(static_folder);
  std::ofstream(static_folder + "/bulk") << bulk_body;
  std::ofstream(static_folder + "/page.html") << page_body;
  return fmt::format(
      R"(server {{
           listen {}; listen {} ssl; listen unix:{}; root .;
           ssl_protocols TLSv1.3; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
           location = /plain {{ return 200 {:?}; }}
           location = /bulk {{ root static; }}
           location /sendfile/ {{ alias static/; sendfile on; tcp_nopush on; }}
           location = /records {{ gzip_static on; }}
         }})",
      plain.to_string(), secure.to_string(), path, short_body);
}

}  // namespace

Servers::Servers(const std::vector<int>& core, bool with_uwebsockets)
    : nginx(scratch_folder, prepare_nginx(nginx_plain, nginx_secure, nginx_unix)),
      ours({{FIBLOOP_BIN_DIR "/http_fibloop", certificate_file, key_file, static_folder}, core}),
      go({{FIBLOOP_BIN_DIR "/http_go"}, core}),
      node({{"node", FIBLOOP_HTTP_DIR "/contender.mjs"}, core}) {
  pin(nginx.id(), core);
  if (with_uwebsockets) uwebsockets.emplace(Launch{{FIBLOOP_BIN_DIR "/http_uwebsockets"}, core});
}

}  // namespace bench
