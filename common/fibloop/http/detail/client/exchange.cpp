#include <fibloop/http/detail/client/exchange.hpp>

#include <fmt/format.h>

#include <fibloop/http/detail/client/request_head.hpp>
#include <fibloop/tls/tls.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t most_unread = std::size_t{64} * 1024;
constexpr std::size_t upload_step = std::size_t{256} * 1024;

/// Whether the peer had ended its output, as opposed to resetting the connection. Many servers do
/// that without ending TLS, and a write fails with EPIPE only after such an end.
bool follows_orderly_end(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const tls::detail::MissingEnd&) {
  return true;
} catch (const std::system_error& failure) {
  return failure.code() == std::errc::broken_pipe;
} catch (const std::exception&) {
  return false;
}

}  // namespace

ClientExchange::ClientExchange(Connection connection, std::shared_ptr<ClientRequest> request,
                               Keeper keeper)
    : BasicStream(std::move(connection), {.high_water_mark = upload_step}),
      request_(std::move(request)),
      keeper_(std::move(keeper)),
      writer_(*this, body_length(*request_)),
      upload_(has_body(*request_) ? Upload::going_on : Upload::written),
      parser_(request_->method) {
  lift_hard_cap();  // One piece may have any size; the next one waits until it has gone.
}

Operation<Response> ClientExchange::start(std::string_view head) {
  if (uploading()) {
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
  if (!uploading() || full()) return;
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
  if (!uploading()) return;
  if (!piece.ok()) return finish(piece.error);
  std::string bytes = piece.take();
  const bool is_end = bytes.empty();
  try {
    writer_.write_piece(std::move(bytes));
  } catch (const std::length_error& error) {
    return finish(std::make_exception_ptr(ClientError(error.what())));
  }
  if (closed()) return;  // That write has failed.
  if (!is_end) return ask_for_piece();
  upload_ = Upload::written;
  request_drain();
}

void ClientExchange::handle_drain() { uploading() ? ask_for_piece() : finish_if_complete(); }

void ClientExchange::stop_upload() {
  upload_ = Upload::stopped;
  next_piece_.cancel();
  discard_output();
}

std::optional<std::uint64_t> ClientExchange::upload_position() const {
  if (closed() || upload_ == Upload::stopped) return std::nullopt;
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
  if (is_refused() && !all_sent()) stop_upload();
  finish_if_complete();
  readers_.retry();
  if (unread_.size() >= most_unread) pause();
}

Operation<std::string> ClientExchange::read_body() {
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

// Ending. An exchange is complete when the response is whole, and so is the request unless it was
// refused. A server that accepts a request may answer at once, and still want the rest of it.

void ClientExchange::finish_if_complete() {
  if (parser_.done() && (all_sent() || is_refused())) finish(nullptr);
}

void ClientExchange::handle_end() {
  parser_.end_input();
  parser_.done() ? finish_if_complete() : finish(cut_short("the connection ended"));
}

// A server that refuses an upload may answer and hang up at once. Then a write fails, and the
// answer is still in the kernel.
void ClientExchange::before_close() {
  if (finished() || !os::is_broken(transport()->number())) return;
  std::string room(most_unread, '\0');
  try {
    while (const std::size_t count = transport()->try_read(room).value_or(0)) {
      parser_.read({room.data(), count}, unread_);
    }
  } catch (const std::runtime_error&) {
    return;  // The failure that is closing the stream is the one to report.
  }
}

void ClientExchange::handle_error(std::exception_ptr error) {
  if (follows_orderly_end(error)) parser_.end_input();
  finish_if_complete();
  finish(cut_short(fmt::format("the connection failed ({})", message_of(error))));
}

std::exception_ptr ClientExchange::cut_short(std::string_view cause) const {
  if (!parser_.has_begun()) {
    return std::make_exception_ptr(
        Unanswered(fmt::format("{} with no response: the request may have taken effect", cause)));
  }
  const char* const part = parser_.has_head() ? "response's body" : "response's headers";
  return std::make_exception_ptr(
      ClientError(fmt::format("{} in the {}", cause, parser_.done() ? "request's body" : part)));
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
