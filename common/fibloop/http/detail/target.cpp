#include <fibloop/http/detail/target.hpp>

#include <arpa/inet.h>

#include <algorithm>
#include <array>

namespace fibloop::http::detail {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

// A table, because every request's Host goes through it.
constexpr auto may_be_in_a_name = [] {
  std::array<bool, 256> allowed{};
  for (const unsigned char byte : std::string_view(
           "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~%!$&'()*+,;=")) {
    allowed[byte] = true;
  }
  return allowed;
}();

/// Takes the host from the start of a whole URL, and returns the path that follows it.
std::string_view take_host(std::string_view url, Headers& headers) {
  const std::size_t scheme_end = url.find("://");
  const std::string_view scheme = url.substr(0, scheme_end);
  if (scheme_end == std::string_view::npos ||
      !(same_ignoring_case(scheme, "http") || same_ignoring_case(scheme, "https"))) {
    throw Refusal(400, "the target must be a path that starts with /, or an http or https URL");
  }
  url.remove_prefix(scheme_end + 3);
  const std::string_view host = url.substr(0, url.find('/'));
  if (!is_host(host)) throw Refusal(400, "the target's host must be a name or an address");
  headers.set("Host", host);
  return host.size() == url.size() ? "/" : url.substr(host.size());
}

bool has_dot_segment(std::string_view path) {
  for (auto at = path.find("/."); at != std::string_view::npos; at = path.find("/.", at + 1)) {
    const std::string_view rest = path.substr(at + 1);
    const std::string_view segment = rest.substr(0, rest.find('/'));
    if (segment == "." || segment == "..") return true;
  }
  return false;
}

}  // namespace

void interpret_target(Request& request) {
  const std::string_view method = request.method;
  const std::string_view target = request.target;
  if (method == "CONNECT") throw Refusal(501, "this server is not a proxy");
  if (target == "*" && method == "OPTIONS") {
    request.path = target;
    return;
  }
  if (target.find('#') != std::string_view::npos) throw Refusal(400, "a target cannot have a #");

  std::string_view path = target.substr(0, target.find('?'));
  if (!path.starts_with('/')) path = take_host(path, request.headers);
  request.path = percent_decode(path);
  // Clients resolve these before they send. If we did it instead, "/public/..%2Fsecret" could get
  // past a proxy that lets only "/public/" through.
  if (has_dot_segment(request.path)) throw Refusal(400, "a path cannot have a . or .. segment");
}

bool is_host(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    if (!std::ranges::all_of(text.substr(colon + 1), is_digit)) return false;
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    const std::string address(text.substr(1, text.size() - 2));
    in6_addr unused{};
    return ::inet_pton(AF_INET6, address.c_str(), &unused) == 1;
  }
  return !text.empty() &&
         std::ranges::all_of(text, [](unsigned char byte) { return may_be_in_a_name[byte]; });
}

}  // namespace fibloop::http::detail
