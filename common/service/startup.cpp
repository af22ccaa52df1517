#include <service/startup.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

#include <service/narration.hpp>

namespace service {
namespace os = fibloop::os;

os::Socket listen_on(const Options& options, int port, std::string_view port_option) {
  const std::string_view other_host = "give --host an address of this machine, such as 127.0.0.1";
  try {
    return os::Socket::listen(os::Address::resolve(options.host, port), options.backlog);
  } catch (const std::system_error& error) {
    std::string remedy(other_host);
    if (error.code() == std::errc::address_in_use) {
      remedy = fmt::format("stop the program that uses it, or choose another {}", port_option);
    } else if (error.code() == std::errc::permission_denied) {
      remedy = fmt::format("choose a {} above 1023", port_option);
    }
    throw std::runtime_error(fmt::format("cannot {}; {}", error.what(), remedy));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; {}", error.what(), other_host));
  }
}

void prepare_process(const Options& options) {
  os::raise_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);  // Whoever reads our log may go away, as `head` does.

  if (options.narrate || !options.trace_file.empty()) {
    start_narration(options.narrate, options.trace_file);
  }
}

void exit_at_once_on(int signal) {
  // Unlike the default action, a handler lets a write to the trace file finish first.
  std::signal(signal, [](int) { ::_exit(0); });
}

void announce(std::string_view what, const os::Address& address) {
  std::fputs(fmt::format("{} on {}\n", what, address.to_string()).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace service
