#include <fibbench/check/subject.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace bench::check {

using fibloop::os::Address;

namespace {

constexpr auto start_up = 10s;
constexpr std::string_view announcement = "listening on ";

}  // namespace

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
  process_ = std::make_unique<Process>(
      Launch{.command = target.command, .soft_descriptor_limit = target.soft_descriptor_limit});
  id_ = process_->id();
  if (address_) {
    wait_for_listener(target.command[0]);
  } else {
    wait_for_announcement(target.command[0]);
  }
  // The command may be a script, with the server as its child.
  if (family_of(*id_).size() > 1) id_ = listener_among(*id_).value_or(*id_);
}

void Subject::wait_for_announcement(const std::string& program) {
  const auto announced = [&] {
    return ('\n' + process_->output()).find(fmt::format("\n{}", announcement)) != std::string::npos;
  };
  const auto deadline = Clock::now() + start_up;
  std::optional<Patience> since_listening;
  while (!announced() && !process_->wait(Patience::tick)) {
    if (announced() || (!since_listening && Clock::now() >= deadline)) break;
    if (!listener_among(process_->id())) {
      since_listening.reset();
      continue;
    }
    if (!since_listening) since_listening.emplace(*this);
    if (since_listening->lasts() || announced()) continue;
    const std::string output = process_->output();
    std::string cause =
        "Nothing has reached its standard output. If it prints that line, it must flush it too "
        "(fflush, std::endl, flush=True): output that goes to no terminal is held back.";
    if (process_->errors().find(announcement) != std::string::npos) {
      cause = "It printed that to standard error, and it belongs on standard output.";
    } else if (!output.empty()) {
      cause = fmt::format("It printed {:?}.", output.substr(0, 200));
    }
    throw std::runtime_error(
        fmt::format("{} listens, but I have not seen the line \"{}HOST:PORT\".\n{}", program,
                    announcement, cause));
  }
  address_ = announced_address(process_->wait_for_line(announcement, announced() ? 1s : 0s));
  if (address_->port() == 0) {
    throw std::runtime_error(fmt::format(
        "{} says that it listens on port 0. Ask getsockname which port the kernel chose.",
        program));
  }
}

void Subject::wait_for_listener(const std::string& program) {
  for (const auto deadline = Clock::now() + start_up; !accepts_connections(*address_);) {
    if (process_->wait(Patience::tick) || Clock::now() > deadline) {
      throw std::runtime_error(fmt::format(
          "{} did not listen on {}. If the address is in use, set SO_REUSEADDR before bind.\n{}",
          program, address_->to_string(), process_->errors()));
    }
  }
}

Clock::duration Subject::cpu() const { return id_ ? cpu_time(*id_) : Clock::duration{}; }

std::optional<std::string> Subject::unrest(int tries) const {
  constexpr int looks = 20;
  double share = 0;
  while (tries-- > 0) {
    const auto start = Clock::now();
    const auto first = cpu();
    auto last = first;
    int wake_ups = 0;
    for (int look = 0; look < looks; ++look) {
      std::this_thread::sleep_for(10ms);
      const auto now = cpu();
      if (now != std::exchange(last, now)) ++wake_ups;
    }
    if (last - first < 2ms && wake_ups <= looks / 4 && !(id_ && is_runnable(*id_)))
      return std::nullopt;
    share = std::chrono::duration<double>(last - first) / (Clock::now() - start);
  }
  if (share < 0.02) return "keeps waking up";
  // On a busy machine, a loop that never sleeps gets only its share.
  const bool crowded = share < 0.8 && id_ && is_runnable(*id_);
  return fmt::format("uses {:.0f}% of a core{}", 100 * share,
                     crowded ? ", which is all that it can get" : "");
}

bool Subject::spins() const {
  const auto cpu_before = cpu();
  // On a busy machine it may wait long for a core, so go on until it has had some time on one.
  for (int look = 0; look < 15 || (look < 500 && cpu() - cpu_before < 20ms); ++look) {
    std::this_thread::sleep_for(10ms);
    if (!id_ || !is_runnable(*id_)) return false;
  }
  return cpu() - cpu_before >= 20ms;
}

void Subject::give_time(Clock::duration time) const {
  const auto enough = cpu() + time / 2;
  std::this_thread::sleep_for(time);
  for (Patience patience(*this); id_ && cpu() < enough && is_runnable(*id_) && patience.lasts();) {
    std::this_thread::sleep_for(Patience::tick);
  }
}

void Subject::wait_until_it_rests() const {
  for (Patience patience(*this); id_ && is_runnable(*id_) && patience.lasts();) {
    std::this_thread::sleep_for(1ms);
  }
}

std::optional<int> Subject::exit_code(Clock::duration patience) const {
  return process_ ? process_->wait(patience) : std::nullopt;
}

std::optional<Finding> Subject::ending(Clock::duration patience) const {
  const std::optional<int> code = exit_code(patience);
  if (!code) return std::nullopt;
  if (*code > 128) {
    return Finding{*code == 128 + SIGPIPE ? &causes::sigpipe : &causes::crash,
                   fmt::format("The server died of a signal: {}.", ::strsignal(*code - 128))};
  }
  return Finding{*code == 0 ? &causes::early_exit : &causes::escaped_error,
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

void Subject::signal(int number) const {
  if (process_ && !exit_code()) ::kill(*id_, number);
}

void Subject::interrupt(const std::function<void()>& meanwhile) const {
  const auto signal_all = [family =
                               is_ours() ? family_of(*id_) : std::vector<pid_t>()](int number) {
    for (const pid_t member : family) ::kill(member, number);
  };
  signal_all(SIGSTOP);
  if (is_ours()) wait_until_it_rests();  // SIGCONT would cancel a stop still on its way.
  const fibloop::os::ScopeExit go_on([&] { signal_all(SIGCONT); });
  meanwhile();
}

bool Patience::lasts() {
  // If we were kept from running ourselves, the server probably was too: that does not count.
  const auto now = Clock::now();
  const auto step = std::min<Clock::duration>(now - std::exchange(last_look_, now), 2 * tick);
  waited_ += step;
  if (!subject_.id()) return waited_ < 3s;

  const auto cpu = subject_.cpu();
  if (cpu == std::exchange(last_cpu_, cpu) && !is_runnable(*subject_.id())) slept_ += step;
  return slept_ < 1s && cpu - first_cpu_ < 1s && waited_ < 20s;
}

}  // namespace bench::check
