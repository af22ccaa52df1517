#include <service/startup.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

#include <fibloop/trace/fold.hpp>
#include <fibloop/trace/trace_file.hpp>
#include <service/log.hpp>

namespace service {
namespace os = fibloop::os;
namespace trace = fibloop::trace;

namespace {

std::shared_ptr<trace::TraceFile> open_trace(const std::string& path) {
  try {
    return path.empty() ? nullptr : std::make_shared<trace::TraceFile>(path);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format(
        "cannot {}; give --trace an ordinary file in a folder that you can write", error.what()));
  }
}

}  // namespace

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

  if (!options.narrate && options.trace_file.empty()) return;
  trace::set_hook(trace::Fold([narrate = options.narrate,
                               file = open_trace(options.trace_file)](const trace::Event& event) {
    if (narrate) log(trace::describe(event));
    if (file) file->record(event);
  }));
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
