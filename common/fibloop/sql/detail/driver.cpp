#include <fibloop/sql/detail/driver.hpp>

#include <netdb.h>

namespace fibloop::sql::detail {
namespace {

/// No host at all means the library's default, which is on this machine.
bool is_socket_or_default(const std::string& host) { return host.empty() || is_unix_socket(host); }

int count_addresses(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (is_socket_or_default(host) || ::getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) {
    return 1;
  }
  int count = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) ++count;
  ::freeaddrinfo(first);
  return count;
}

}  // namespace

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> entries(1);
  for (const char byte : list) {
    if (byte == ',') {
      entries.emplace_back();
    } else {
      entries.back() += byte;
    }
  }
  return entries;
}

unsigned seconds_for_each_address(const std::vector<std::string>& hosts, Delay limit) {
  int addresses = 0;
  for (const std::string& host : hosts) addresses += count_addresses(host);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(limit.value).count();
  // With one address the pool's own deadline should come first, since its error says more.
  const std::int64_t share = addresses == 1 ? seconds + 1 : (seconds - 1) / addresses;
  return std::clamp<std::int64_t>(share, 2, 86'400);  // libpq takes nothing below 2.
}

bool verifies_by_default(const ServerUrl& url, const std::vector<std::string>& hosts) {
  if (url.options.contains("sslmode")) return false;
  const auto is_this_machine = [](const std::string& host) {
    return is_socket_or_default(host) || host == "localhost" || host == "127.0.0.1" ||
           host == "::1";
  };
  return url.options.contains("sslrootcert") || !std::ranges::all_of(hosts, is_this_machine);
}

std::string with_tls_advice(const std::string& message) {
  if (message.find("SSL") == std::string::npos &&
      message.find("certificate") == std::string::npos) {
    return message;
  }
  return message +
         " (the URL's sslrootcert=FILE says whom to trust, and sslmode=prefer skips the check)";
}

}  // namespace fibloop::sql::detail
