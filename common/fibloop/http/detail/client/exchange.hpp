// One request and its response on an open connection, with no redirects and no deadline.
#pragma once

#include <fibloop/async/operation_queue.hpp>
#include <fibloop/http/client.hpp>
#include <fibloop/http/detail/body_writer.hpp>
#include <fibloop/http/detail/client/inflater.hpp>
#include <fibloop/http/detail/client/response_parser.hpp>

namespace fibloop::http::detail {

/// It sends and receives side by side, and reads a little ahead of its user. So a short response
/// frees its connection whether or not anybody reads it. Destroying it sooner hangs up.
class ClientExchange final : public BasicStream,
                             public std::enable_shared_from_this<ClientExchange> {
 public:
  /// The connection ended before the first byte of a response.
  struct Unanswered : ClientError {
    using ClientError::ClientError;
  };
  /// Gets the connection after a whole exchange, if it can be used again. It is dropped as soon as
  /// the exchange has ended in any way, so it can also hold a permit for just that long.
  using Keeper = Function<void(Connection)>;

  ClientExchange(Connection connection, std::shared_ptr<ClientRequest> request, Keeper keeper);
  ~ClientExchange() override { next_piece_.cancel(); }

  /// Sends this head, and the request's body. Gives the response's head.
  Operation<Response> start(std::string_view head);
  /// Makes `read_body` give plain bytes for compressed ones.
  void decompress(std::size_t max_body) { inflater_.emplace(max_body); }
  /// The next piece of the response's body, or none at its end.
  Operation<std::string> read_body();
  /// Ends it, unless it has ended.
  void hang_up() { finish(cancellation()); }
  /// A number that changes as the server takes the request's body. Nothing once it has all.
  std::optional<std::uint64_t> upload_position() const;

 private:
  enum class Upload : std::uint8_t { going_on, written, stopped };

  void ask_for_piece();
  void send_piece(Outcome<std::string> piece);
  void stop_upload();
  bool uploading() const { return upload_ == Upload::going_on && !closed(); }
  bool all_sent() const { return upload_ == Upload::written && output_complete(); }
  void handle_drain() override;

  void handle_data(std::string_view bytes) override;
  std::string inflate();
  bool is_refused() { return parser_.has_head() && parser_.head().status >= 300; }

  void handle_end() override;
  void before_close() override;
  void handle_error(std::exception_ptr error) override;
  void finish_if_complete();
  std::exception_ptr cut_short(std::string_view cause) const;
  void finish(std::exception_ptr error);
  bool finished() const { return !keeper_; }

  std::shared_ptr<ClientRequest> request_;
  Keeper keeper_;
  BodyWriter writer_;
  Upload upload_;
  Promise<> next_piece_;
  ResponseParser parser_;
  std::string unread_;  // Of the response's body, as it came.
  std::optional<Inflater> inflater_;
  std::exception_ptr error_;
  OperationQueue readers_{{"an HTTP response"}};
};

}  // namespace fibloop::http::detail
