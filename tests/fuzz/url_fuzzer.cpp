// A server's URL must survive being written out, and must never put its password anywhere else.

#include <optional>
#include <tuple>

#include <fmt/format.h>

#include <fibloop/url/server_url.hpp>

#include "require.hpp"

namespace {
using fibloop::ServerUrl;

auto parts(const ServerUrl& url) {
  return std::tie(url.scheme, url.user, url.password, url.hosts, url.path, url.options);
}

std::string encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) encoded += fmt::format("%{:02x}", byte);
  return encoded;
}

std::string write(const ServerUrl& url) {
  std::string text = fmt::format("{}://{}:{}@", url.scheme, encode(url.user), encode(url.password));
  for (const ServerUrl::Host& host : url.hosts) {
    text += encode(host.name) + (host.port != 0 ? fmt::format(":{},", host.port) : ",");
  }
  text += '/' + encode(url.path) + '?';
  for (const auto& [key, value] : url.options) text += encode(key) + '=' + encode(value) + '&';
  return text;
}

std::optional<ServerUrl> try_read(const std::string& text) {
  try {
    return ServerUrl(text);
  } catch (const std::invalid_argument& error) {
    require(std::string_view(error.what()).find("s3cret") == std::string::npos,
            "an error does not quote the URL");
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  if (const auto url = try_read(text)) {
    require(parts(ServerUrl(write(*url))) == parts(*url), "it survives being written");
    std::string all_parts = url->user + url->password + url->path;
    for (const ServerUrl::Host& host : url->hosts) all_parts += host.name;
    require(all_parts.find('\0') == std::string::npos, "no part would be cut short as a C string");
  }
  if (const auto url = try_read("redis://ada:s3cret" + text + "@host:1/2")) {
    const std::vector<ServerUrl::Host> hosts{{"host", 1}};
    require(url->user == "ada" && url->hosts == hosts && url->path == "2",
            "a password cannot change the other parts");
    require(text.find('%') != std::string::npos || url->password == "s3cret" + text,
            "a password is kept whole");
  }
  return 0;
}
