#include <fibloop/http/detail/target.hpp>

#include <arpa/inet.h>

#include <algorithm>

#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http::detail {
namespace {

constexpr Alphabet host_alphabet("-._~%!$&'()*+,;=");
// A path of these alone, as most are, has nothing to decode or to refuse.
constexpr Alphabet plain_path_alphabet("/-_");

std::string_view host_in(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::string_view scheme = url.substr(0, scheme_end);
  if (scheme_end == std::string_view::npos ||
      !(same_ignoring_case(scheme, "http") || same_ignoring_case(scheme, "https"))) {
    throw Refusal(400, "the target must be a path that starts with /, or an http or https URL");
  }
  url.remove_prefix(scheme_end + 3);
  const std::string_view host = url.substr(0, url.find_first_of("/?"));
  if (!is_host(host)) throw Refusal(400, "the target's host must be a name or an address");
  return host;
}

bool has_dot_segment(std::string_view path) {
  for (auto at = path.find("/."); at != std::string_view::npos; at = path.find("/.", at + 1)) {
    const std::string_view rest = path.substr(at + 1);
    const std::string_view segment = rest.substr(0, rest.find('/'));
    if (segment == "." || segment == "..") return true;
  }
  return false;
}

/// The size of the "[address]" that `text` starts with, or 0 if that is no IPv6 address.
std::size_t span_of_ipv6(std::string_view text) {
  const std::size_t bracket = text.find(']');
  if (bracket == std::string_view::npos) return 0;
  const std::string address(text.substr(1, bracket - 1));
  in6_addr unused{};
  return ::inet_pton(AF_INET6, address.c_str(), &unused) == 1 ? bracket + 1 : 0;
}

}  // namespace

void interpret_target(Request& request) {
  const std::string_view method = request.method;
  const std::string_view target = request.target;
  if (method == "CONNECT") throw Refusal(501, "this server is not a proxy");
  if (target.starts_with('/') && plain_path_alphabet.spells(target)) {
    return assign(request.path, target);
  }
  if (target == "*" && method == "OPTIONS") {
    request.path = target;
    return;
  }
  if (target.find('#') != std::string_view::npos) throw Refusal(400, "a target cannot have a #");

  if (!target.starts_with('/')) request.headers.set("Host", host_in(target));
  request.path = percent_decode(encoded_path(target));
  // Clients resolve these before they send. If we did it instead, "/public/..%2Fsecret" could get
  // past a proxy that lets only "/public/" through.
  if (has_dot_segment(request.path)) throw Refusal(400, "a path cannot have a . or .. segment");
}

std::string_view encoded_path(std::string_view target) {
  target = target.substr(0, target.find('?'));
  if (target.starts_with('/') || target == "*") return target;
  const std::size_t start = target.find('/', target.find("://") + 3);
  return start == std::string_view::npos ? "/" : target.substr(start);
}

bool is_host(std::string_view text) {
  const std::size_t size = text.starts_with('[') ? span_of_ipv6(text) : host_alphabet.span(text);
  const std::string_view port = text.substr(size);
  return size > 0 &&
         (port.empty() || (port[0] == ':' && std::ranges::all_of(port.substr(1), is_digit)));
}

}  // namespace fibloop::http::detail
