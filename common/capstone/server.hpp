// Accepts clients of the line protocol, and owns their sessions.
#pragma once

#include <capstone/calculator.hpp>
#include <capstone/frontend.hpp>
#include <capstone/session.hpp>
#include <fibloop/async/wait_group.hpp>
#include <fibloop/io/listener.hpp>

namespace capstone {

class Server final : public Frontend {
 public:
  Server(fibloop::Listener listener, Calculator& calculator, const FrontendOptions& options);
  ~Server() override;

  fibloop::Promise<> drain() override;
  bool owes_replies() const override;

  // For the sessions.
  Calculator& calculator() { return calculator_; }
  const FrontendOptions& options() const { return options_; }
  bool draining() const { return draining_; }
  void remove(Session& session);
  void note_lost_replies() { lost_replies_ = draining_; }

 private:
  fibloop::Listener listener_;
  Calculator& calculator_;
  FrontendOptions options_;
  fibloop::LinkedList<Session> sessions_;  // Owned.
  fibloop::WaitGroup open_sessions_;
  fibloop::Promise<> backlog_accepted_;
  bool draining_ = false;
  bool lost_replies_ = false;  // A client did not take its replies during the drain.
};

}  // namespace capstone
