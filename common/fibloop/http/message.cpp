#include <fibloop/http/message.hpp>

#include <fmt/format.h>

#include <fibloop/http/detail/urlencoded.hpp>

namespace fibloop::http {

const std::string& Request::parameter(std::string_view name) const {
  for (const Parameter& candidate : parameters) {
    if (candidate.name == name) return candidate.value;
  }
  std::string names;
  for (const Parameter& candidate : parameters) names += fmt::format(" {{{}}}", candidate.name);
  throw std::logic_error(fmt::format("the route for {} {:?} has no parameter {{{}}}; it has{}",
                                     method, path, name, names.empty() ? " none" : names));
}

std::optional<std::string> Request::query(std::string_view name) const {
  const std::size_t mark = target.find('?');
  if (mark == std::string::npos) return std::nullopt;
  for (std::string_view rest = std::string_view(target).substr(mark + 1); !rest.empty();) {
    const Field pair = detail::take_pair(rest);
    if (detail::form_decode(pair.name) == name) return detail::form_decode(pair.value);
  }
  return std::nullopt;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  if (text == ".") return "%2E";
  if (text == "..") return "%2E%2E";
  std::string encoded;
  for (const char byte : text) {
    encoded += plain.find(byte) != std::string_view::npos
                   ? std::string(1, byte)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return encoded;
}

std::string percent_decode(std::string_view text) { return detail::url_decode(text, '+'); }

}  // namespace fibloop::http
