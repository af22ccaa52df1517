// The URL by which a client names its server: scheme://user:password@host:port/path?key=value.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fibloop {

/// Every part but the scheme may be missing, and is then empty or zero.
struct ServerUrl {
  struct Host {
    bool operator==(const Host&) const = default;

    std::string name{};  ///< An IPv6 address comes without its brackets.
    std::uint16_t port = 0;
  };

  /// Decodes %XX. Throws std::invalid_argument, which never quotes the URL: it may hold a password.
  explicit ServerUrl(std::string_view url) {
    // C libraries would take the part before it for the whole.
    if (url.find('\0') != std::string_view::npos) refuse("it holds a NUL byte");
    url.remove_prefix(std::min(url.find_first_not_of(blanks), url.size()));
    url = url.substr(0, url.find_last_not_of(blanks) + 1);
    for (const unsigned char letter : cut(url, ':')) {
      scheme += static_cast<char>(std::tolower(letter));
    }
    if (!url.starts_with("//")) refuse("it must start with a scheme and ://");
    url.remove_prefix(2);

    if (const auto at = url.rfind('@'); at != std::string_view::npos) {
      read_login(url.substr(0, at));
      url.remove_prefix(at + 1);
    }
    std::string_view place = cut(url, '?');
    std::string_view list = cut(place, '/');
    do {
      hosts.push_back(read_host(cut(list, ',')));
    } while (!list.empty());
    path = decode(place);
    while (!url.empty()) {
      std::string_view option = cut(url, '&');
      const std::string key = decode(cut(option, '='));
      options[key] = decode(option);
    }
  }

  std::string scheme;  ///< In lower case.
  std::string user;
  std::string password;
  std::vector<Host> hosts;  ///< At least one. A URL may list several, with commas between them.
  std::string path;         ///< Without its leading slash.
  std::map<std::string, std::string> options;

 private:
  static constexpr std::string_view blanks = " \t\r\n";

  [[noreturn]] static void refuse(const std::string& cause) {
    throw std::invalid_argument("bad URL: " + cause);
  }

  /// Returns what comes before the separator, and leaves what follows it.
  static std::string_view cut(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
  }

  template <typename Number>
  static bool read_number(std::string_view text, Number& number, int base) {
    const auto result = std::from_chars(text.begin(), text.end(), number, base);
    return result.ec == std::errc{} && result.ptr == text.end() && number != 0;
  }

  static std::string decode(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
      auto byte = static_cast<unsigned char>(text[at]);
      if (byte == '%') {
        if (at + 2 >= text.size() || !read_number(text.substr(at + 1, 2), byte, 16)) {
          refuse("write a percent sign as %25");
        }
        at += 2;
      }
      plain += static_cast<char>(byte);
    }
    return plain;
  }

  void read_login(std::string_view login) {
    // Guessing where the password ends could make a part of it the host, which errors do name.
    if (login.find_first_of("/?") != std::string_view::npos) {
      refuse("write / and ? in a password as %2F and %3F, and @ after the host as %40");
    }
    user = decode(cut(login, ':'));
    password = decode(login);
  }

  static Host read_host(std::string_view text) {
    Host host;
    if (text.starts_with('[') && text.find(']') != std::string_view::npos) {
      host.name = decode(cut(text, ']').substr(1));
      if (text.starts_with(':')) text.remove_prefix(1);
    } else {
      host.name = decode(cut(text, ':'));
    }
    if (!text.empty() && !read_number(text, host.port, 10)) {
      refuse("the port must be a number from 1 to 65535");
    }
    return host;
  }
};

}  // namespace fibloop
