// One client of the HTTP server. It handles one request at a time, so pipelined ones stay in order.
#pragma once

#include <fibloop/http/detail/input_cut_off.hpp>
#include <fibloop/http/detail/request_reader.hpp>
#include <fibloop/http/detail/response_writer.hpp>
#include <fibloop/http/detail/server_state.hpp>

namespace fibloop::http::detail {

/// One request and its response. It outlives its session while a cancelled handler unwinds.
struct Exchange {
  enum class Stage : std::uint8_t {
    head,       // The request's head is coming in.
    body,       // Its body is, and the handler starts after that.
    handler,    // The handler has been called.
    streaming,  // The response's head has gone out, and its body follows piece by piece.
    answered    // All of the response has. The rest of a streamed request may still be coming.
  };

  explicit Exchange(ServerOptions& options) : reader(options) {}
  /// Logs the failure of a handler whose client has gone.
  ~Exchange();

  bool waits() const { return (response && response->pending()) || (piece && piece->pending()); }

  Session* session = nullptr;  // Null once the session has let go of it.
  Stage stage = Stage::head;
  int status = 0;  // These two are for `on_finished`.
  TimePoint start;
  RequestReader reader;
  // What the handler has promised, until it is used.
  std::optional<Promise<Response>> response;
  std::optional<Promise<std::string>> piece;
  Promise<> wait;  // Advances the session when `response` or `piece` settles.
  std::optional<ResponseWriter> writer;
  BodySource source;  // These two are kept from a response that streams.
  Callback on_shutdown;
  decltype(Response::upgrade) upgrade;
};

/// Takes each request from a RequestReader to the handler, and its response to a ResponseWriter.
/// Between requests it is just this object, a watcher and a timer.
class Session final : public BasicStream, public Link<Session> {
 public:
  Session(ServerState& server, Connection connection);
  ~Session() override;

  /// Does all that can be done now, and then waits for what is missing. Every event ends here.
  void advance(std::string_view fresh_input = {});

 private:
  using Stage = Exchange::Stage;
  enum class Wait : std::uint8_t { nothing, request, head, body, handler };

  void handle_data(std::string_view bytes) override;
  void handle_end() override { advance(); }
  void handle_drain() override;
  void handle_idle() override;
  void handle_error(std::exception_ptr error) override { server_->note_error(error); }
  void handle_close() override { server_->remove(*this); }

  std::string_view unread() const { return std::string_view(input_).substr(used_); }
  void keep_unread(std::string_view rest);

  // The steps of an exchange. Those with a result say whether they got further.
  bool step(std::string_view& input);
  bool read_head(std::string_view& input);
  void invite_body();
  void call_handler(std::string_view rest);
  void respond(Response&& response, std::string_view rest);
  void upgrade_when_sent(std::string_view rest);
  bool stream_response();
  void finish_exchange();
  void report(bool complete);
  void take_exchange();
  void give_exchange_back();
  void drop_exchange();
  void set_answering(bool answering);
  void refuse(const std::exception_ptr& error);
  void finish() { end(server_->options.idle_limit); }
  template <typename T>
  void advance_after(const Promise<T>& promise);

  // Waiting.
  Wait missing() const;
  bool has_more_input(std::string_view rest);
  void wait();
  void set_deadline(Handle& timer, TimePoint deadline, void (Session::*expire)());
  void time_out();
  void watch_for_departure();
  void check_departure();

  std::shared_ptr<ServerState> server_;
  os::Address client_;
  std::string input_;  // Holds memory only while some of it is unread.
  std::size_t used_ = 0;
  std::unique_ptr<InputCutOff> cut_off_;  // Made when a shutdown first asks for more input.
  std::shared_ptr<Exchange> exchange_;
  Handle read_timer_;
  Handle half_close_timer_;
  Wait waiting_for_ = Wait::nothing;
  bool advancing_ = false;
  bool answering_ = false;  // Whether it counts in the server's `answering`.
};

}  // namespace fibloop::http::detail
