#include <fibbench/timeline/recorder.hpp>

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include <fibbench/timeline/trace_reader.hpp>

namespace bench::timeline {
namespace {

using namespace std::chrono_literals;
using Microseconds = std::chrono::duration<double, std::micro>;

double time_of_day() {
  return Microseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

double steady_time() { return Microseconds(Clock::now().time_since_epoch()).count(); }

/// "python3 server.py" for `/usr/bin/python3 my/server.py --port 0`.
std::string title_of(const std::vector<std::string>& command) {
  std::string title;
  for (const std::string& word : command) {
    if (word.starts_with('-') && !title.empty()) break;
    title += (title.empty() ? "" : " ") + std::filesystem::path(word).filename().string();
  }
  return title;
}

/// Servers differ a hundredfold in speed, so n grows until the computation is long enough.
int choose_slow_n(const check::Subject& server) {
  constexpr int largest = 45;
  int answered = 20;
  try {
    Connection connection(server.address(), 1s);
    // It takes two slow replies, since the first may have started a worker or a compiler.
    for (int n = answered, slow_replies = 0; n <= largest;) {
      const auto start = Clock::now();
      const auto cpu_before = server.cpu();
      connection.send(fmt::format("{}\n", n), 1s);
      const std::optional<std::string> reply = connection.read_line(2s);
      if (!reply || reply->starts_with("error")) break;
      answered = n;
      // A busy machine stretches the wait, so CPU time decides, unless we cannot see the worker.
      const bool is_slow = server.cpu() - cpu_before > 20ms || Clock::now() - start > 500ms;
      slow_replies = is_slow ? slow_replies + 1 : 0;
      if (slow_replies == 2) return std::min(n + 3, largest);  // About four times as long.
      if (slow_replies == 0) ++n;
    }
  } catch (const std::system_error&) {
    return answered;  // The recording will show how it fails.
  }
  return answered;
}

bool strace_works() {
  Launch launch{.command = strace_command("/dev/null")};
  launch.command.emplace_back("true");
  return Process(launch).wait(10s) == 0;
}

}  // namespace

Recorder::Recorder(const Target& target) {
  recording_.title = title_of(target.command);
  if (target.port != 0 || target.system_calls || !start_with_trace(target)) start_as_it_is(target);
  recording_.opened = steady_time();  // A trace's first event overwrites this.
  catch_up();
}

bool Recorder::start_with_trace(const Target& target) {
  const auto start = [&] {
    server_.reset();
    std::vector<std::string> command = target.command;
    command.insert(command.end(), {"--port", "0", "--trace", log_.emplace().path()});
    server_.emplace(check::Target{.command = command});
  };
  try {
    start();
  } catch (const std::runtime_error&) {
    return false;  // It does not know those options.
  }
  if (log_->unread().empty()) return false;
  slow_n_ = choose_slow_n(*server_);
  start();  // Afresh, so that the first client gets the first task.
  return true;
}

void Recorder::start_as_it_is(const Target& target) {
  server_.reset();
  log_.emplace();
  std::vector<std::string> command;
  if (strace_works()) {
    recording_.view = View::threads;
    command = strace_command(log_->path());
  } else {
    recording_.view = View::clients;
    notice(
        "This shows only the clients. To see the server's threads, install strace and let it "
        "trace.");
  }
  command.insert(command.end(), target.command.begin(), target.command.end());
  try {
    server_.emplace(check::Target{.port = target.port, .command = command});
  } catch (const std::runtime_error& error) {
    std::string cause = error.what();
    if (cause.starts_with("strace ")) cause.replace(0, cause.find(' '), recording_.title);
    cause.erase(cause.find_last_not_of('\n') + 1);
    throw std::runtime_error(fmt::format(
        "{:.600}\nA server must print \"listening on HOST:PORT\", or be named with --port.",
        cause));
  }
  slow_n_ = choose_slow_n(*server_);

  // The server may still be closing the connection of choose_slow_n, which must not be shown.
  for (const auto deadline = Clock::now() + 50ms; Clock::now() < deadline;) {
    server_->ending(5ms);
    catch_up();
  }
  system_calls_.begin(time_of_day());
}

double Recorder::now() const { return steady_time() - recording_.opened; }

void Recorder::catch_up() {
  const double start = steady_time();
  if (recording_.view == View::threads) {
    const double time = time_of_day();
    log_->drop(system_calls_.follow(log_->unread(), time));
  } else if (recording_.view == View::tasks) {
    log_->drop(follow_trace(log_->unread(), recording_));
  }
  recording_.complete = start - recording_.opened;
}

void Recorder::cue(Entry::Phase phase, std::int64_t lane, std::string category, std::string text) {
  catch_up();
  recording_.add_cue({phase, lane, now(), std::move(category), std::move(text)});
}

bool Recorder::notice_ending() {
  if (const auto ending = ended_ ? std::nullopt : server_->ending()) {
    ended_ = true;
    notice_with_errors(ending->happened);
  }
  return ended_;
}

void Recorder::notice(std::string text) {
  std::vector<std::string>& notices = recording_.notices;
  if (std::ranges::find(notices, text) == notices.end()) notices.push_back(std::move(text));
}

void Recorder::notice_with_errors(std::string text) {
  for (const std::string& line : server_->last_words()) text += '\n' + line;
  notice(std::move(text));
}

}  // namespace bench::timeline
