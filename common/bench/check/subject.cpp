#include <bench/check/subject.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <bench/check/kernel.hpp>
#include <bench/driver/usage.hpp>

namespace bench::check {

using fibloop::os::Address;

bool accepts_connections(const Address& address) {
  try {
    const Connection connection(address);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

Subject::Subject(const Target& target) {
  if (target.port != 0) address_ = Address::resolve(target.host, target.port);
  if (target.command.empty()) {
    id_ = listener_at(*address_);
    if (id_ || accepts_connections(*address_)) return;
    throw std::runtime_error(fmt::format(
        "nothing listens on {}; start the server first, or name it: fibbench check -- COMMAND",
        address_->to_string()));
  }

  if (address_ && accepts_connections(*address_)) {
    throw std::runtime_error(fmt::format(
        "another program listens on {}; stop it, or choose another --port", address_->to_string()));
  }
  process_ = std::make_unique<Process>(Launch{.command = target.command});
  id_ = process_->id();
  constexpr auto start_up = 10s;
  if (!address_) {
    address_ = Address::parse(process_->wait_for_line("listening on ", start_up));
    return;
  }
  for (const auto deadline = Clock::now() + start_up; !accepts_connections(*address_);) {
    if (process_->wait(Patience::tick) || Clock::now() > deadline) {
      throw std::runtime_error(fmt::format("{} did not listen on {}\n{}", target.command[0],
                                           address_->to_string(), process_->errors()));
    }
  }
}

Clock::duration Subject::cpu() const { return id_ ? cpu_time(*id_) : Clock::duration{}; }

std::optional<Finding> Subject::ending(Clock::duration patience) const {
  const std::optional<int> code = process_ ? process_->wait(patience) : std::nullopt;
  if (!code) return std::nullopt;
  if (*code > 128) {
    return Finding{*code == 128 + SIGPIPE ? &causes::sigpipe : &causes::crash,
                   fmt::format("The server died of a signal: {}.", ::strsignal(*code - 128))};
  }
  return Finding{*code == 0 ? &causes::lost_task : &causes::escaped_error,
                 fmt::format("The server exited with code {}.", *code)};
}

std::vector<std::string> Subject::last_words() const {
  const std::string errors = process_ ? process_->errors() : "";
  std::istringstream tail(errors.substr(errors.size() - std::min<std::size_t>(errors.size(), 600)));
  std::vector<std::string> lines;
  for (std::string line; std::getline(tail, line);) {
    if (!line.empty() && (lines.empty() || line != lines.back())) lines.push_back(line);
    if (lines.size() > 3) lines.erase(lines.begin());
  }
  return lines;
}

void Subject::interrupt() const {
  if (!process_) return;
  process_->signal(SIGSTOP);
  std::this_thread::sleep_for(Patience::tick);  // SIGCONT would cancel a stop still on its way.
  process_->signal(SIGCONT);
}

bool Patience::lasts() {
  // If we were kept from running ourselves, the server probably was too: that does not count.
  const auto now = Clock::now();
  const auto step = std::min<Clock::duration>(now - std::exchange(last_look_, now), 2 * tick);
  waited_ += step;
  if (!subject_.id()) return waited_ < 3s;

  const auto cpu = subject_.cpu();
  if (cpu == std::exchange(last_cpu_, cpu)) slept_ += step;
  return slept_ < 1s && cpu - first_cpu_ < 1s && waited_ < 10s;
}

}  // namespace bench::check
