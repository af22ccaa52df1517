// A connection that knows which replies are due, and works out why when they do not come.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <fibbench/check/subject.hpp>

namespace bench::check {

/// The right reply to the request `n`, without its newline.
std::string reply_for(int n);

std::string repeated(std::string_view text, std::size_t times);

/// Blames a child of the server's for a socket that the server itself has closed.
[[noreturn]] void blame_heir(pid_t heir);

/// Whatever goes wrong throws a Finding, or std::system_error for a reset or a refusal.
class Client {
 public:
  /// Stands for any line of the form "error: CAUSE".
  static constexpr std::string_view any_error = "error: ...";

  explicit Client(const Subject& subject) : subject_(subject), connection_(subject.address()) {}

  /// Sends what the kernel takes now. The rest goes out while we wait for replies.
  void send(std::string_view bytes);
  /// Closes the sending side, as soon as the kernel has taken everything.
  void finish_sending() { finishing_ = true; }
  /// How many bytes the kernel has yet to take.
  std::size_t backlog() const { return backlog_.size(); }

  /// The next line, if it comes in time.
  std::optional<std::string> line_within(Clock::duration time);
  /// The next line. `meanwhile` is called at every tick of the wait.
  std::string line(const std::function<void()>& meanwhile = {});
  /// Returns the next line, and blames `cause` unless it is `wanted`.
  std::string expect(std::string_view wanted, const Cause& cause = causes::wrong_reply);
  /// Blames `cause` unless the next line is `wanted`, and also if no line comes.
  void insist_on(std::string_view wanted, const Cause& cause);
  /// Sends the request `n` and expects its reply.
  void ask(int n);
  /// Expects the server to close the connection, with no more replies.
  void expect_end();
  /// Returns when the server has read what was sent, or seems never to.
  void wait_until_read();

  Connection& connection() { return connection_; }

 private:
  /// Whether bytes are still on their way in the kernel, which can pause for seconds after a loss.
  bool waits_for_the_kernel();
  /// Whether the missing reply comes once somebody else connects.
  bool wakes_with_reply();
  Finding explain_silence(const Patience& patience);

  const Subject& subject_;
  Connection connection_;
  std::string backlog_;
  bool finishing_ = false;
};

/// Blames `cause` unless the line is the one wanted.
void compare_reply(std::string_view line, std::string_view wanted,
                   const Cause& cause = causes::wrong_reply);

}  // namespace bench::check
