// An HTTP/1.1 server whose handler may wait.
#pragma once

#include <variant>

#include <fibloop/http/message.hpp>
#include <fibloop/io/listener.hpp>

namespace fibloop::http {

/// A response now, or the promise of one: from `then`, from a coroutine, or from `spawn`.
using Reply = std::variant<Response, Promise<Response>>;

/// For `then` and `timeout`. `await` and `co_await` take a Reply as it is.
Promise<Response> as_promise(Reply reply);

/// The request lasts until its response is complete, so a coroutine may keep the reference. The
/// promise is cancelled if the client goes away. An exception other than Refusal becomes a 500 that
/// says nothing, and is logged with the request.
using Handler = Function<Reply(Request&)>;

/// How one request has ended, as an access log wants to know.
struct Finished {
  /// Of one that the server could not read, only the `client` is sure to be there.
  const Request& request;
  int status;     ///< The one that was sent, or 0 if the connection ended before any.
  bool complete;  ///< False if the response broke off, or the client left before its last 64 KiB.
  Duration time;  ///< Since the request's head came in.
};

struct ServerOptions {
  std::size_t max_head = std::size_t{16} * 1024;    ///< Request line and headers; 414 or 431.
  std::size_t max_body = std::size_t{1024} * 1024;  ///< Unless it is streamed; then 413.
  /// For a whole head, and for each further KiB of a body; then 408.
  Delay read_limit = std::chrono::seconds(10);
  /// A client that neither asks for anything nor takes what was sent is closed after this.
  Delay idle_limit = std::chrono::seconds(60);
  /// Picks requests whose handler starts after the head, and takes any amount from `request.read`.
  Function<bool(const Request&)> stream_body_if{};
  /// A client that has ended its output may have left. It counts as gone once its handler has taken
  /// this long over the response, or over the next piece of a streamed one.
  Delay half_close_limit = std::chrono::seconds(2);
  /// Called once for every request, also for those that the server refuses itself.
  Function<void(const Finished&)> on_finished{};
};

namespace detail {
struct ServerState;
}

/// Destroying it closes its listeners and connections, and cancels the handlers that still wait.
/// In a fiber it then waits until those have ended. Do not destroy it while its handler is being
/// called.
class Server {
 public:
  explicit Server(Handler handler, ServerOptions options = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Serves this listener's clients too, and returns its address. Each connection first goes
  /// through `handshake`, such as `tls::accept`; one that fails there is dropped.
  os::Address listen(Listener listener, Function<Promise<Connection>(Connection)> handshake = {});
  os::Address listen(std::string_view address) { return listen(Listener(address)); }

  /// Serves one connection that came from elsewhere.
  void serve(Connection connection);

  /// Stops listening, answers the requests that have begun to arrive, and resolves when the last
  /// connection has closed and the last handler has ended. Give it a `timeout` for a grace period:
  /// cancelling it closes the connections, cancels the handlers and waits for them. It rejects with
  /// TimedOut if a client has not taken its response.
  Promise<> shutdown();

 private:
  void serve_after(Promise<Connection> handshake);

  std::shared_ptr<detail::ServerState> state_;
};

}  // namespace fibloop::http
