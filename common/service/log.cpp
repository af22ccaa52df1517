#include <service/log.hpp>

#include <cstdio>
#include <string>
#include <system_error>

#include <fibloop/trace/trace.hpp>

namespace service {
namespace {

bool client_vanished(const std::exception& failure) {
  const auto* const error = dynamic_cast<const std::system_error*>(&failure);
  return error != nullptr &&
         (error->code() == std::errc::connection_reset || error->code() == std::errc::broken_pipe ||
          error->code() == std::errc::not_connected || error->code() == std::errc::timed_out);
}

}  // namespace

void log(std::string_view message) { std::fputs((std::string(message) + '\n').c_str(), stderr); }

void report_failure(const std::exception& failure) {
  fibloop::trace::note("fails: {}", failure.what());
  if (!client_vanished(failure)) log(fmt::format("a task failed: {}", failure.what()));
}

}  // namespace service
