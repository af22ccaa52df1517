// One client of the line protocol.
#pragma once

#include <vector>

#include <fibloop/async/promise.hpp>
#include <fibloop/io/basic_stream.hpp>
#include <service/request_parser.hpp>

namespace capstone {

class Server;

/// Between requests it is just this small object and a watcher. It answers a batch, the requests
/// of one read, at a time, and has a coroutine only while a batch waits, for workers or for
/// its next turn.
class Session final : public fibloop::BasicStream, public fibloop::Link<Session> {
 public:
  Session(Server& server, fibloop::Connection connection);

  /// Reads on, waits or ends, whichever is due. It does nothing in the middle of a batch.
  void carry_on();

  bool owes_replies() const;

 private:
  void handle_data(std::string_view bytes) override;
  void handle_end() override { handle_data({}); }
  void handle_drain() override { carry_on(); }
  void handle_idle() override;
  void handle_error(std::exception_ptr error) override;
  void handle_close() override;

  fibloop::Promise<> answer_later(std::vector<service::Request> requests);
  bool has_unread_input() const;

  Server& server_;
  service::RequestParser parser_;
  fibloop::Promise<> batch_;
};

}  // namespace capstone
