// What is behind a Subscription: a connection of its own, and the messages that nobody has taken.
#pragma once

#include <deque>

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/redis/detail/server.hpp>
#include <fibloop/redis/detail/wire.hpp>

namespace fibloop::redis::detail {

class Subscriber final : public std::enable_shared_from_this<Subscriber>, private PushHandler {
 public:
  /// `command` is SUBSCRIBE or PSUBSCRIBE, and then the names.
  Subscriber(std::shared_ptr<const Server> server, std::vector<std::string> command);
  ~Subscriber() override { resubscribing_.cancel(); }

  /// Opens a new connection, and resolves once the server has confirmed the subscription.
  Promise<> subscribe();
  Operation<Message> receive();

 private:
  /// After a loss it stays `delivering` until the messages from before the loss have been taken.
  enum class Phase { delivering, resubscribing, reporting_gap };

  void handle_push(Reply& push) override;
  void handle_loss(const std::string& cause) override;

  std::optional<Message> try_receive();
  void serve_receivers();
  void resubscribe();
  void resubscribed(const Outcome<void>& outcome);

  std::shared_ptr<const Server> server_;
  std::vector<std::string> command_;
  ThreadCheck thread_;
  std::unique_ptr<Wire> wire_;
  std::deque<Message> unread_;
  std::size_t unread_bytes_ = 0;
  OperationQueue receivers_{{"a message from Redis"}};

  Phase phase_ = Phase::delivering;
  bool lost_ = false;
  std::string loss_cause_;
  std::string gap_report_;
  TimePoint next_attempt_;
  Promise<> resubscribing_;
  Handle timer_;  // Starts the next attempt.
};

}  // namespace fibloop::redis::detail
