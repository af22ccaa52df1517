#include <fibloop/http/detail/request_reader.hpp>

#include <fmt/format.h>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t body_per_deadline = 1024;

Refusal too_large(std::size_t max_body) {
  return {413, fmt::format("the body exceeds {} bytes", max_body)};
}

Refusal cut_short() { return {400, "the connection ended in the middle of the request"}; }

}  // namespace

bool RequestReader::read_head(std::string_view& input, bool ended) {
  body_.use = BodyUse::keep;
  body_.invited = false;
  restart_clock();
  request_.body.clear();
  request_.parameters.clear();
  if (request_.read) request_.read = nullptr;

  if (!parser_.read_head(input, request_)) {
    if (!input.empty() && ended) throw cut_short();
    return false;
  }
  if (options_.stream_body_if && options_.stream_body_if(request_)) {
    body_.use = BodyUse::stream;
  } else if (framing().content_length > options_.max_body) {
    throw too_large(options_.max_body);
  }
  return true;
}

void RequestReader::read_body(std::string_view& input, bool ended) {
  std::string piece;
  std::string& bytes = streamed() ? piece : request_.body;
  const std::size_t before = bytes.size();
  parser_.read_body(input, bytes);
  if (!streamed() && bytes.size() > options_.max_body) throw too_large(options_.max_body);
  if (!complete() && ended) throw cut_short();

  body_.bytes_on_the_clock += bytes.size() - before;
  if (body_.bytes_on_the_clock >= body_per_deadline) restart_clock();
  if (body_.use == BodyUse::stream && (!piece.empty() || complete())) {
    stop_clock();  // The time that the handler spends on the piece is not the client's.
    askers_.resolve_one(std::move(piece));
  }
}

TimePoint RequestReader::body_deadline() {
  if (!body_.deadline) body_.deadline = Loop::current().now() + body_.time_left;
  return *body_.deadline;
}

void RequestReader::restart_clock() {
  body_.bytes_on_the_clock = 0;
  body_.time_left = options_.read_limit.value;
  body_.deadline.reset();
}

void RequestReader::stop_clock() {
  if (body_.deadline) body_.time_left = *body_.deadline - Loop::current().now();
  body_.deadline.reset();
}

Promise<std::string> RequestReader::next_piece() {
  if (body_.use == BodyUse::skip) return rejected<std::string>(cancellation());
  if (!askers_.empty()) throw std::logic_error("two tasks read one body at once");
  body_.deadline.reset();  // It still runs if the last call was cancelled.
  return askers_.wait();
}

void RequestReader::skip_body() {
  if (body_.use != BodyUse::stream) return;
  body_.use = BodyUse::skip;
  askers_.reject_all(cancellation());
}

}  // namespace fibloop::http::detail
