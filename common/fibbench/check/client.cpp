#include <fibbench/check/client.hpp>

#include <thread>
#include <utility>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibbench/load/question.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace bench::check {

std::string reply_for(int n) {
  std::string reply = Question(n).reply;
  reply.pop_back();
  return reply;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

void compare_reply(std::string_view line, std::string_view wanted, const Cause& cause) {
  if (wanted == Client::any_error ? line.starts_with("error: ") : line == wanted) return;
  throw Finding{&cause, fmt::format("I expected {:?} and got {:?}.", wanted, line.substr(0, 120))};
}

void blame_heir(pid_t heir) {
  throw Finding{&causes::inherited_socket,
                fmt::format("The server has closed the socket, but its child, process {}, still "
                            "has it open.",
                            heir)};
}

void Client::send(std::string_view bytes) {
  backlog_ += bytes;
  if (!backlog_.empty()) backlog_.erase(0, connection_.send(backlog_, {}));
  if (backlog_.empty() && std::exchange(finishing_, false)) connection_.half_close();
}

std::optional<std::string> Client::line_within(Clock::duration time) {
  if (auto line = connection_.read_line({})) return line;
  send("");
  if (auto line = connection_.read_line(time)) return line;
  if (connection_.ended()) {
    throw Finding{&causes::dropped_connection,
                  "The server closed the connection, with a reply due."};
  }
  return std::nullopt;
}

std::string Client::line(const std::function<void()>& meanwhile) {
  if (auto line = line_within({})) return *line;
  for (const auto start = Clock::now();;) {
    Patience patience(subject_);
    while (patience.lasts()) {
      if (meanwhile) meanwhile();
      if (auto line = line_within(Patience::tick)) return *line;
    }
    const bool servers_turn = !patience.asleep() || !waits_for_the_kernel();
    if (auto line = line_within({})) return *line;
    if (servers_turn || Clock::now() > start + 20s) throw explain_silence(patience);
  }
}

bool Client::waits_for_the_kernel() {
  const std::optional<TcpSocket> end = server_end_of(connection_.socket());
  if (!end || !end->accepted()) return false;
  return end->unsent > 0 ||
         (end->unread == 0 && fibloop::os::is_delivering(connection_.socket().number()));
}

std::string Client::expect(std::string_view wanted, const Cause& cause) {
  std::string reply = line();
  compare_reply(reply, wanted, cause);
  return reply;
}

void Client::insist_on(std::string_view wanted, const Cause& cause) {
  try {
    expect(wanted);
  } catch (Finding& finding) {
    finding.cause = &cause;
    throw;
  }
}

void Client::ask(int n) {
  send(fmt::format("{}\n", n));
  expect(reply_for(n));
}

void Client::expect_end() {
  for (Patience patience(subject_); !connection_.ended();) {
    if (const auto extra = connection_.read_line(Patience::tick)) {
      throw Finding{&causes::wrong_reply,
                    fmt::format("I got a line too many: {:?}.", extra->substr(0, 120))};
    }
    if (patience.lasts()) continue;
    const std::optional<TcpSocket> end = server_end_of(connection_.socket());
    if (end && subject_.id()) {
      if (const auto heir = heir_of(*subject_.id(), end->inode)) blame_heir(*heir);
    }
    throw Finding{&causes::never_closes, "The replies came, but the connection stayed open."};
  }
}

void Client::wait_until_read() {
  for (Patience patience(subject_); patience.lasts();) {
    const std::optional<TcpSocket> end = server_end_of(connection_.socket());
    if (!end || (end->accepted() && end->unread == 0)) return;
    std::this_thread::sleep_for(Patience::tick / 4);
  }
}

bool Client::wakes_with_reply() {
  return accepts_connections(subject_.address()) && connection_.read_line(300ms);
}

Finding Client::explain_silence(const Patience& patience) {
  if (!connection_.unread().empty()) {
    return {&causes::no_reply,
            fmt::format("I got {:?} and no newline.", connection_.unread().substr(0, 120))};
  }
  const std::optional<TcpSocket> end = server_end_of(connection_.socket());
  const bool all_read = end && end->accepted() && end->unread == 0;
  const std::optional<Call> call =
      subject_.id() && patience.asleep() ? sleeping_call(*subject_.id()) : std::nullopt;
  if (all_read) {
    const std::string seen = "The server read all that I sent, and a reply is missing.";
    if (call == Call::accept) return {&causes::blocking_accept, seen + " It sleeps in accept."};
    if (call == Call::poll && proc_entries(*subject_.id(), "task").size() > 1 &&
        wakes_with_reply()) {
      return {&causes::lost_wake_up, "The reply came only when another client woke the server."};
    }
    return {&causes::no_reply, seen};
  }
  std::string seen = "No reply came";
  if (end)
    seen += end->accepted() ? ": the request lies unread" : ": the client was never accepted";
  if (!subject_.id()) return {&causes::silence, seen + ". I cannot see the server's process."};
  if (!patience.asleep()) return {&causes::never_pauses, seen + ", yet the server is running."};

  seen += ". The server sleeps";
  switch (call.value_or(Call::other)) {
    case Call::read:
      return {&causes::one_at_a_time, seen + " in a read."};
    case Call::write:
      return {&causes::blocking_write, seen + " in a write."};
    case Call::accept:
      return {&causes::blocking_accept, seen + " in accept."};
    case Call::sleep:
      return {&causes::blocking_sleep, seen + " for a time."};
    case Call::poll:
      return {&causes::never_woken, seen + " in its poll."};
    default:
      return {&causes::silence, seen + "."};
  }
}

}  // namespace bench::check
