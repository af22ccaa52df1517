// A client that keeps any number of requests in flight on one connection. The server answers in
// the order asked, so a queue is all that it takes to give each reply to its own promise.
#pragma once

#include "promise.hpp"

class Client {
 public:
  explicit Client(Socket socket) : socket_(std::move(socket)) {}
  Client(const Client&) = delete;  // The loop's callbacks point at this object.
  ~Client() { fail(std::make_exception_ptr(std::runtime_error("the client was destroyed"))); }

  /// Promises the reply to a request. Both lack the newline. It never waits, and never throws.
  Promise<std::string> ask(const std::string& request) {
    const Deferred<std::string> reply;
    if (failure_) {
      reply.reject(failure_);
    } else {
      if (output_.empty()) when_ready(Direction::write, &Client::send);
      if (waiting_.empty()) when_ready(Direction::read, &Client::receive);
      output_ += request + '\n';
      waiting_.push_back(reply);
    }
    return reply.promise();
  }

 private:
  /// Has the loop make one call of `send` or `receive`. If that throws, the connection has failed.
  void when_ready(Direction direction, void (Client::*step)()) {
    Loop::current().watch(socket_.number(), direction, [this, step] {
      try {
        (this->*step)();
      } catch (const std::exception&) {
        fail(std::current_exception());
      }
    });
  }

  void send() {
    output_.erase(0, socket_.try_write(output_));
    if (!output_.empty()) when_ready(Direction::write, &Client::send);
  }

  void receive() {
    const std::optional<std::string> bytes = socket_.try_read();
    if (bytes && bytes->empty()) throw std::runtime_error("the server closed the connection");
    input_ += bytes.value_or("");
    for (std::size_t end = 0; (end = input_.find('\n')) != std::string::npos;) {
      if (waiting_.empty()) throw std::runtime_error("the server sent a line too many");
      waiting_.front().resolve(input_.substr(0, end));
      waiting_.pop_front();
      input_.erase(0, end + 1);
    }
    if (!waiting_.empty()) return when_ready(Direction::read, &Client::receive);
    if (!input_.empty()) throw std::runtime_error("the server began a line too many");
  }

  /// Nothing more can be sent or received, so no promise may be left waiting.
  void fail(const std::exception_ptr& error) {
    failure_ = error;
    Loop::current().unwatch(socket_.number(), Direction::read);
    Loop::current().unwatch(socket_.number(), Direction::write);
    for (const Deferred<std::string>& reply : std::exchange(waiting_, {})) reply.reject(error);
  }

  Socket socket_;
  std::string output_;                         // Requests that the kernel has yet to take.
  std::string input_;                          // The start of a reply.
  std::deque<Deferred<std::string>> waiting_;  // One for each unanswered request, oldest first.
  std::exception_ptr failure_;
};
