// strace writes a call's first arguments when it starts, and the rest of the line when it returns.
// If another thread makes a call in between, the line is cut in two:
//
//   812 1700000000.000100 read(5<socket:[77]>,  <unfinished ...>
//   813 1700000000.000150 write(6<socket:[78]>, ""..., 3) = 3 <0.000020>
//   812 1700000000.000900 <... read resumed>""..., 4096) = 3 <0.000800>

#include <fibbench/timeline/system_calls.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

namespace bench::timeline {
namespace {

// Names of calls, as strace takes them. With "?" it does not mind that a processor lacks one.
constexpr std::string_view accept_calls = "?accept,?accept4,";
constexpr std::string_view read_calls = "?read,?readv,?recvfrom,?recvmsg,";
constexpr std::string_view write_calls = "?write,?writev,?sendto,?sendmsg,";
constexpr std::string_view poll_calls =
    "?select,?pselect6,?poll,?ppoll,?epoll_wait,?epoll_pwait,?epoll_pwait2,";
constexpr std::string_view sleep_calls =
    "?nanosleep,?clock_nanosleep,?wait4,?waitid,?pause,?rt_sigsuspend,?rt_sigtimedwait,";
constexpr std::string_view other_calls = "?futex,?socket,?fcntl,?ioctl,?close";

// In microseconds: how long a state must last to be shown, and to earn a thread its lane.
constexpr double worth_showing = 3000;
constexpr double worth_a_lane = 15000;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// What follows the last `mark`; nothing if there is none.
std::string_view after_last(std::string_view text, std::string_view mark) {
  const std::size_t place = text.rfind(mark);
  return place == std::string_view::npos ? "" : text.substr(place + mark.size());
}

/// Removes the number that the text starts with, and returns it.
template <typename Number>
Number take_number(std::string_view& text, Number otherwise = {}) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), otherwise).ptr;
  text.remove_prefix(end - text.data());
  return otherwise;
}

/// A descriptor as strace shows it: `5<socket:[77]>`.
struct LoggedDescriptor {
  explicit LoggedDescriptor(std::string_view text) : number(take_number(text, -1)) {
    if (text.starts_with("<socket:")) socket = text.substr(0, text.find('>'));
  }

  int number;
  std::string_view socket;  // Empty if it is something else.
};

struct LoggedCall {
  explicit LoggedCall(std::string_view text)
      : name(text.substr(0, text.find('('))),
        subject(text.substr(std::min(name.size() + 1, text.size()))),
        result(after_last(text, " = ")) {}

  bool is_one_of(std::string_view names) const { return has(names, fmt::format("?{},", name)); }

  std::string_view name;
  LoggedDescriptor subject;
  LoggedDescriptor result;  // Or a count, or -1.
};

}  // namespace

std::vector<std::string> strace_command(const std::string& path) {
  const std::string calls = fmt::format("trace={}{}{}{}{}{}", accept_calls, read_calls, write_calls,
                                        poll_calls, sleep_calls, other_calls);
  // With -D the server is our child, and strace stands beside it. With -s0 no data is logged.
  return {"strace", "-D",          "-f", "-q",  "-ttt", "-T", "-y", "-s0",
          "-e",     "signal=none", "-e", calls, "-o",   path, "--"};
}

std::size_t SystemCalls::follow(std::string_view log, double now) {
  std::size_t done = 0;
  for (std::size_t end = 0; (end = log.find('\n', done)) != std::string_view::npos;
       done = end + 1) {
    read_line(log.substr(done, end - done), true);
  }
  if (has(log.substr(done), "(")) read_line(log.substr(done), false);
  show_lasting_states(now);
  return done;
}

void SystemCalls::begin(double now) {
  start_ = now;
  for (auto& [id, thread] : threads_) {
    thread.since = now;
    if (thread.uses_sockets) {
      show_state(thread);
    } else {
      thread.shown = thread.state;  // It gets no lane for staying as it is.
    }
  }
}

void SystemCalls::read_line(std::string_view line, bool is_whole) {
  const int id = take_number<int>(line);
  const double time = take_number<double>(line) * 1e6;
  if (!line.starts_with(' ')) return;
  line.remove_prefix(1);
  show_lasting_states(time);

  Thread& thread = threads_[id];
  if (line.starts_with("+++")) {
    if (thread.lane != 0) {
      add(thread, Entry::Phase::ends, {}, time);
      add(thread, Entry::Phase::instant, {"ends", "ends"}, time);
    }
    threads_.erase(id);
  } else if (line.starts_with("<... ")) {
    if (is_whole) leave(thread, thread.call.value_or("") + std::string(line), time);
  } else {
    learn_of_blocking(line);
    if (!thread.call) enter(thread, line, time);
    if (!is_whole || line.ends_with("<unfinished ...>")) return;
    std::string_view seconds = after_last(line, "<");
    const double end = time + take_number<double>(seconds) * 1e6;
    show_lasting_states(end);
    leave(thread, line, end);
  }
}

void SystemCalls::enter(Thread& thread, std::string_view call, double time) {
  thread.call = call;
  std::optional<State> wait = wait_in(call);
  if (!wait) return;
  thread.state = std::move(*wait);
  thread.since = time;
  // A poll is the turning point of a loop, however short it is.
  if (thread.state.category == "polling" && thread.lane != 0) show_state(thread);
}

std::optional<SystemCalls::State> SystemCalls::wait_in(std::string_view call) const {
  const LoggedCall logged(call);
  const bool reads = logged.is_one_of(read_calls);
  if (logged.is_one_of(poll_calls))
    return State{"polling", fmt::format("polls in {}", logged.name)};
  if (non_blocking_.contains(logged.subject.socket)) return std::nullopt;

  const auto blocked = [&](std::string_view verb) {
    return State{"blocked", fmt::format("blocks in {} on socket {}", verb, logged.subject.number)};
  };
  if (logged.is_one_of(accept_calls)) return blocked("accept");
  if (clients_.contains(logged.subject.socket)) {
    if (reads) return blocked("read");
    if (logged.is_one_of(write_calls)) return blocked("write");
  }
  if (reads || logged.is_one_of(sleep_calls) || (logged.name == "futex" && has(call, "_WAIT"))) {
    return State{"waiting", "is idle"};
  }
  return std::nullopt;
}

void SystemCalls::leave(Thread& thread, std::string_view call, double time) {
  thread.call.reset();
  if (thread.state.category != "running") {
    thread.state = {"running", "runs"};
    thread.since = time;
  }
  learn_of_blocking(call);

  const LoggedCall logged(call);
  const int socket = logged.subject.number;
  const int count = logged.result.number;
  if (logged.is_one_of(accept_calls) && !logged.result.socket.empty()) {
    clients_.emplace(logged.result.socket);
    note(thread, fmt::format("accepts a connection as socket {}", logged.result.number), time);
  } else if (!clients_.contains(logged.subject.socket) || count < 0) {
    return;
  } else if (logged.is_one_of(read_calls)) {
    const std::string what = count == 0 ? "the end of input" : fmt::format("{} bytes", count);
    note(thread, fmt::format("reads {} from socket {}", what, socket), time);
  } else if (logged.is_one_of(write_calls)) {
    note(thread, fmt::format("writes {} bytes to socket {}", count, socket), time);
  } else if (logged.name == "close") {
    note(thread, fmt::format("closes socket {}", socket), time);
  }
}

void SystemCalls::learn_of_blocking(std::string_view call) {
  const LoggedCall logged(call);
  if (has(call, "SOCK_NONBLOCK")) {
    if (!logged.result.socket.empty()) non_blocking_.emplace(logged.result.socket);
  } else if (logged.subject.socket.empty()) {
    return;
  } else if (has(call, "O_NONBLOCK") || has(call, "FIONBIO, [1]") || has(call, "MSG_DONTWAIT") ||
             has(call, "EAGAIN")) {
    non_blocking_.emplace(logged.subject.socket);
  } else if (has(call, "F_SETFL") || has(call, "FIONBIO, [0]")) {
    non_blocking_.erase(std::string(logged.subject.socket));
  }
}

void SystemCalls::show_lasting_states(double now) {
  for (auto& [id, thread] : threads_) {
    const bool has_lane = thread.lane != 0;
    if (!has_lane && thread.state.category == "waiting") continue;
    if (now - thread.since >= (has_lane ? worth_showing : worth_a_lane)) show_state(thread);
  }
}

void SystemCalls::show_state(Thread& thread) {
  if (!start_ || thread.state == thread.shown) return;
  if (thread.lane == 0) {
    thread.lane = ++lanes_;
    add(thread, Entry::Phase::names_lane, {}, thread.since);
  }
  thread.shown = thread.state;
  add(thread, Entry::Phase::begins, thread.state, thread.since);
}

void SystemCalls::note(Thread& thread, const std::string& predicate, double time) {
  thread.uses_sockets = true;
  if (!start_) return;
  if (thread.lane == 0) thread.shown = {};
  show_state(thread);
  add(thread, Entry::Phase::instant, {"note", predicate}, time);
}

void SystemCalls::add(const Thread& thread, Entry::Phase phase, const State& state, double time) {
  std::string text = fmt::format("thread {}", thread.lane);
  if (!state.predicate.empty()) text += ' ' + state.predicate;
  recording_.add({phase, thread.lane, std::max(0.0, time - start_.value_or(time)), state.category,
                  std::move(text)});
}

}  // namespace bench::timeline
