#include <service/log.hpp>

#include <cstdio>
#include <string>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace.hpp>

namespace service {

void log(std::string_view message) { std::fputs((std::string(message) + '\n').c_str(), stderr); }

void report_failure(const std::exception& failure) {
  fibloop::trace::note("fails: {}", failure.what());
  if (!fibloop::os::is_disconnect(failure)) log(fmt::format("a task failed: {}", failure.what()));
}

}  // namespace service
