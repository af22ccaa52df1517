// One client of the HTTP server. It handles one request at a time, so pipelined ones stay in order.
#pragma once

#include <list>

#include <fibloop/http/parser.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/io/basic_stream.hpp>

namespace fibloop::http::detail {

struct Exchange;

/// Between requests it is just this object, a watcher and a timer.
class Session final : public BasicStream, public Link<Session> {
 public:
  Session(Site& site, Connection connection);
  ~Session() override;

  /// Does all that can be done now, and then waits for what is missing. Every event ends here.
  void advance(std::string_view fresh_input = {});

 private:
  enum class Wait : std::uint8_t { nothing, request, head, body, handler };

  void handle_data(std::string_view bytes) override;
  void handle_end() override { advance(); }
  void handle_drain() override;
  void handle_close() override;

  // In session_input.cpp: from the bytes to the handler.
  bool step(std::string_view& input);
  bool receive_head(std::string_view& input);
  void receive_body(std::string_view& input);
  void invite_body();
  void call_handler();

  // In session_output.cpp: from the handler to the bytes.
  void start_response();
  void respond(std::string_view unread);
  void send_head(const Response& response, const Framing& framing);
  bool stream_body();
  void finish();
  void refuse(const std::exception_ptr& error);

  // In session.cpp: waiting.
  void wait();
  Wait missing() const;
  void time_out();
  void watch_for_departure();

  Site& site_;
  std::string unread_;
  std::shared_ptr<Exchange> exchange_;
  Handle timer_;
  std::size_t queued_before_ = 0;
  Wait waiting_for_ = Wait::nothing;
  bool advancing_ = false;
  bool sent_prefix_ = false;
};

/// One request and its response. It outlives its session while a cancelled handler unwinds.
struct Exchange : std::enable_shared_from_this<Exchange> {
  enum class Stage : std::uint8_t { head, body, handler, streaming };

  Exchange(Session& owner, std::size_t max_head) : session(&owner), parser(max_head) {}

  /// Whether more of the request's body should be read now.
  bool wants_body() const {
    return stage == Stage::body || (reader && reader->pending() && !parser.done());
  }
  /// Stores the promise's outcome, and has the session go on. `abandon` cancels it.
  template <typename T>
  void await_into(std::optional<Outcome<T>>& slot, const Promise<T>& promise, Site& site);
  void abandon();

  Session* session;  // Null once it is abandoned.
  Stage stage = Stage::head;
  RequestParser parser;
  Framing framing;
  Request request;
  bool head_only = false;  // Noted here, because the handler may change its request.
  std::size_t body_since_deadline = 0;
  Duration body_waited{};  // By earlier reads, since the last KiB. The handler's time is left out.
  TimePoint body_wait_began;
  std::optional<Deferred<std::string>> reader;  // The handler's call of `request.read`.
  Promise<> work;
  std::optional<Outcome<Response>> response;
  std::optional<Outcome<std::string>> piece;  // From `response.read`.
  Handle departure_check;
};

/// What a server's sessions share. A handler that still unwinds keeps it, and so its own captures.
struct Site : std::enable_shared_from_this<Site> {
  void add(Connection connection);
  void remove(Session& session);
  void stop_listening();

  Handler handler;
  ServerOptions options;
  std::list<Listener> listeners;
  std::list<Promise<Connection>> handshakes;
  LinkedList<Session> sessions;  // Owned.
  std::list<Deferred<>> drained;
  bool draining = false;
};

template <typename T>
void Exchange::await_into(std::optional<Outcome<T>>& slot, const Promise<T>& promise, Site& site) {
  work = promise.on_settled(
      [&slot, self = shared_from_this(), keep = site.shared_from_this()](Outcome<T> outcome) {
        self->work = {};
        slot = std::move(outcome);
        if (self->session != nullptr) self->session->advance();
      });
}

}  // namespace fibloop::http::detail
