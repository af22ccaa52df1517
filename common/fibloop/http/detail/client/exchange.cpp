#include <fibloop/http/detail/client/exchange.hpp>

#include <fmt/format.h>

#include <fibloop/http/detail/client/request_head.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t most_unread = std::size_t{64} * 1024;
constexpr std::size_t upload_step = std::size_t{256} * 1024;

}  // namespace

ClientExchange::ClientExchange(Connection connection, std::shared_ptr<ClientRequest> request,
                               Keeper keeper)
    : BasicStream(std::move(connection), {.high_water_mark = upload_step}),
      request_(std::move(request)),
      keeper_(std::move(keeper)),
      writer_(*this, body_length(*request_)),
      uploading_(has_body(*request_)),
      parser_(request_->method) {
  lift_hard_cap();  // One piece may have any size; the next one waits until it has gone.
}

Operation<Response> ClientExchange::start(std::string_view head) {
  if (uploading_) {
    writer_.write_head(head);
    ask_for_piece();
  } else {
    write(head);
  }
  resume();
  return readers_.operation<Response>([this]() -> std::optional<Response> {
    if (parser_.has_head()) {
      Response& response = parser_.head();
      return Response{.status = response.status,
                      .headers = std::move(response.headers),
                      .length = response.length};
    }
    if (error_) std::rethrow_exception(error_);
    return std::nullopt;
  });
}

// Sending.

void ClientExchange::ask_for_piece() {
  if (closed() || !uploading_ || full()) return;
  const auto next = [request = request_, offset = writer_.count()]() -> Promise<std::string> {
    return request->read ? request->read() : resolved(request->body.substr(offset, upload_step));
  };
  // A source that is cancelled may take time to unwind, and the request must last until it has.
  next_piece_ = resolved().then(next).on_settled(
      [weak = weak_from_this(), request = request_](Outcome<std::string> piece) {
        if (const auto self = weak.lock()) self->send_piece(std::move(piece));
      });
}

void ClientExchange::send_piece(Outcome<std::string> piece) {
  next_piece_ = {};
  if (closed()) return;
  if (!piece.ok()) return finish(piece.error);
  std::string bytes = piece.take();
  uploading_ = !bytes.empty();
  try {
    writer_.write_piece(std::move(bytes));
  } catch (const std::length_error& error) {
    return finish(std::make_exception_ptr(ClientError(error.what())));
  }
  uploading_ ? ask_for_piece() : request_drain();
}

void ClientExchange::handle_drain() { uploading_ ? ask_for_piece() : finish_if_complete(); }

std::optional<std::uint64_t> ClientExchange::upload_position() const {
  if (closed()) return std::nullopt;
  const std::size_t in_kernel = os::send_queue(transport()->number()).unacknowledged;
  if (all_sent() && in_kernel == 0) return std::nullopt;
  return writer_.count() - queued() - in_kernel;
}

// Receiving.

void ClientExchange::handle_data(std::string_view bytes) {
  try {
    parser_.read(bytes, unread_);
  } catch (const ClientError&) {
    return finish(std::current_exception());
  }
  finish_if_complete();
  readers_.retry();
  if (unread_.size() >= most_unread) pause();
}

Operation<std::string> ClientExchange::read() {
  require_own_thread();
  return readers_.operation<std::string>([this]() -> std::optional<std::string> {
    if (!readers_.empty()) throw std::logic_error("two tasks read one body at once");
    std::string piece = inflater_ ? inflate() : std::exchange(unread_, {});
    if (unread_.size() < most_unread) resume();
    if (!piece.empty()) return piece;
    if (error_) std::rethrow_exception(error_);
    if (!finished()) return std::nullopt;
    if (inflater_) inflater_->require_whole();
    return "";
  });
}

/// After bad data it gives nothing more, and every read fails.
std::string ClientExchange::inflate() try {
  return inflater_->inflate(unread_);
} catch (const ClientError&) {
  inflater_.reset();
  unread_.clear();
  hang_up();
  error_ = std::current_exception();
  return "";
}

// Ending.

void ClientExchange::handle_end() {
  parser_.end_input();
  finish_at_end_of_input("the connection ended");
}

// A server that refuses an upload may answer and hang up at once. Then a write fails, and the
// answer is still in the kernel.
void ClientExchange::before_close() {
  if (finished()) return;
  std::string room(most_unread, '\0');
  outcome_of([&] {
    while (!parser_.done() && unread_.size() < most_unread) {
      const std::size_t count = transport()->try_read(room).value_or(0);
      if (count == 0) return;
      parser_.read({room.data(), count}, unread_);
    }
  });
}

void ClientExchange::handle_error(std::exception_ptr error) {
  finish_at_end_of_input(fmt::format("the connection failed ({})", message_of(error)));
}

// A server that accepts a request may answer before it has read all of it, and still want the rest.
void ClientExchange::finish_if_complete() {
  if (parser_.done() && (all_sent() || parser_.head().status >= 300)) finish(nullptr);
}

void ClientExchange::finish_at_end_of_input(std::string_view cause) {
  if (parser_.done()) return finish(nullptr);
  if (parser_.has_begun()) {
    return finish(std::make_exception_ptr(ClientError(
        fmt::format("{} in the response's {}", cause, parser_.has_head() ? "body" : "headers"))));
  }
  finish(std::make_exception_ptr(
      Unanswered(fmt::format("{} with no response: the request may have taken effect", cause))));
}

void ClientExchange::finish(std::exception_ptr error) {
  if (finished()) return;
  Keeper keeper = std::exchange(keeper_, nullptr);
  error_ = std::move(error);
  if (!error_ && !closed() && all_sent() && parser_.keeps_connection()) keeper(detach());
  close();
  next_piece_.cancel();
  readers_.retry();
}

}  // namespace fibloop::http::detail
