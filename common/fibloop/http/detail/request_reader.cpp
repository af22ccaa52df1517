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
  std::string& bytes = streamed() ? piece_ : request_.body;
  const std::size_t before = bytes.size();
  parser_.read_body(input, bytes);
  if (!streamed() && bytes.size() > options_.max_body) throw too_large(options_.max_body);
  if (!complete() && ended) throw cut_short();

  body_.bytes_on_the_clock += bytes.size() - before;
  if (body_.bytes_on_the_clock >= body_per_deadline) restart_clock();
  if (body_.use == BodyUse::skip) piece_.clear();
  if (body_.use == BodyUse::stream && (!piece_.empty() || complete())) {
    stop_clock();  // The time that the handler spends on the piece is not the client's.
    askers_.retry();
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

Operation<std::string> RequestReader::next_piece(Callback ask_for_more) {
  return askers_.operation<std::string>(
      [this, ask_for_more = std::move(ask_for_more)]() mutable -> std::optional<std::string> {
        if (body_.use == BodyUse::skip) throw Cancelled();
        if (!askers_.empty()) throw std::logic_error("two tasks read one body at once");
        if (!piece_.empty() || complete()) return std::exchange(piece_, {});
        ask_for_more();
        return std::nullopt;
      },
      [this] { stop_clock(); });  // The next read has only the time that this one left.
}

void RequestReader::skip_body() {
  if (body_.use != BodyUse::stream) return;
  body_.use = BodyUse::skip;
  askers_.cancel_all();
}

}  // namespace fibloop::http::detail
