#include <fibloop/http/message.hpp>

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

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
  const auto decode = [](std::string text) {
    std::ranges::replace(text, '+', ' ');  // As forms send it.
    return percent_decode(text);
  };
  for (std::size_t mark = target.find('?'); mark != std::string::npos;) {
    const std::size_t start = mark + 1;
    mark = target.find('&', start);
    const std::string pair = target.substr(start, mark - start);
    const std::size_t equals = pair.find('=');
    if (decode(pair.substr(0, equals)) != name) continue;
    return equals == std::string::npos ? "" : decode(pair.substr(equals + 1));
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

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (auto mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    const std::string_view digits = text.substr(mark + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2 ||
        byte == 0) {
      throw Refusal(400, "a % in the URL must be followed by two hexadecimal digits, and not 00");
    }
    decoded.append(text.substr(0, mark)).push_back(static_cast<char>(byte));
    text.remove_prefix(mark + 3);
  }
  decoded += text;
  return decoded;
}

}  // namespace fibloop::http
