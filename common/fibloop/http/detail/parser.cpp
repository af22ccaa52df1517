#include <fibloop/http/detail/parser.hpp>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <fmt/format.h>

#include <fibloop/http/detail/target.hpp>

namespace fibloop::http::detail {
namespace {

namespace beast = boost::beast;
using beast::http::field;

std::string_view view_of(beast::string_view text) { return {text.data(), text.size()}; }

}  // namespace

class RequestParser::Grammar final : public beast::http::basic_parser<true> {
 public:
  explicit Grammar(Request& request) : request_(request) {
    // Beast's own limits depend on how the bytes were split, so the callers keep the count.
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  /// Returns false if it needs more bytes to go on.
  bool take(std::string_view& input, std::size_t most, std::string* body = nullptr) {
    body_ = body;
    Code code;
    const auto taken = put(boost::asio::buffer(input.data(), std::min(input.size(), most)), code);
    input.remove_prefix(taken);
    if (reached_last_chunk_) taken_of_end_ += taken;
    if (code == beast::http::error::need_more) return false;
    if (!code) return true;
    throw Refusal(400, fmt::format("not valid HTTP/1.1 with CRLF line ends: {}", code.message()));
  }

  Framing framing() {
    if (hosts_ > 1 || (hosts_ == 0 && !framing_.http_1_0)) {
      throw Refusal(400, "a request needs exactly one Host header");
    }
    framing_.keep_alive = keep_alive();
    framing_.content_length = content_length().value_or(0);
    return framing_;
  }

  bool between_chunks() const { return chunked() && left_in_chunk_ == 0 && !reached_last_chunk_; }

  /// Boost 1.81 takes the last chunk and the trailers whole. Boost 1.91 takes a line at a time.
  std::size_t taken_of_end() const { return taken_of_end_; }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;
  using Verb = beast::http::verb;

  void on_request_impl(Verb verb, Text method, Text target, int version, Code&) override {
    request_.method = view_of(method);
    request_.target = view_of(target);
    framing_.http_1_0 = version == 10;
    framing_.head_only = verb == Verb::head;
  }

#if BOOST_VERSION >= 109000  // Before this, trailers come to on_field_impl.
  void on_trailer_field_impl(field, Text, Text, Code&) override {}
#endif

  void on_field_impl(field known, Text name, Text text, Code&) override {
    if (body_ != nullptr) return;  // A trailer must not pass for a header that a proxy has checked.
    const std::string_view value = view_of(text);
    if (known == field::host) {
      ++hosts_;
      // It is empty if the client's URL names no host.
      if (!value.empty() && !is_host(value))
        throw Refusal(400, "Host must be a name or an address");
    }
    // If a proxy and we could disagree on where the body ends, a request could hide in it.
    if (known == field::transfer_encoding &&
        (framing_.http_1_0 || !same_ignoring_case(value, "chunked"))) {
      throw Refusal(400, "the only Transfer-Encoding is chunked, in HTTP/1.1");
    }
    if (known == field::expect && !framing_.http_1_0) {
      framing_.expects_continue = same_ignoring_case(value, "100-continue");
      if (!framing_.expects_continue) throw Refusal(417, "the only Expect is 100-continue");
    }
    request_.headers.append(view_of(name), value);  // Beast has refused what `add` would.
  }

  std::size_t on_body_impl(Text piece, Code&) override {
    *body_ += view_of(piece);
    return piece.size();
  }

  void on_chunk_header_impl(std::uint64_t size, Text /*extensions*/, Code&) override {
    left_in_chunk_ = size;
    reached_last_chunk_ = size == 0;
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, Code& code) override {
    left_in_chunk_ -= piece.size();
    return on_body_impl(piece, code);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, Code&) override {}
  void on_finish_impl(Code&) override {}

  Request& request_;
  std::string* body_ = nullptr;
  Framing framing_;
  std::uint64_t left_in_chunk_ = 0;
  bool reached_last_chunk_ = false;
  std::size_t taken_of_end_ = 0;
  int hosts_ = 0;
};

RequestParser::RequestParser(std::size_t max_head)
    : max_head_(max_head), grammar_(std::make_unique_for_overwrite<std::optional<Grammar>>()) {}

RequestParser::~RequestParser() = default;

// A head nearly always comes in one piece, so a partial one is simply parsed again later.
std::optional<Framing> RequestParser::read_head(std::string_view& input, Request& request) {
  while (input.starts_with("\r\n")) input.remove_prefix(2);
  if (input.empty() || input == "\r") return std::nullopt;
  request.headers.clear();
  Grammar& grammar = grammar_->emplace(request);
  std::string_view rest = input;
  if (!grammar.take(rest, max_head_)) {
    const std::string_view head = input.substr(0, max_head_);
    // Beast would go on waiting after some heads that are whole and wrong.
    if (has_blank_line(head)) throw Refusal(400, "not valid HTTP/1.1 with CRLF line ends");
    if (head.size() < max_head_) return std::nullopt;
    if (head.find('\n') == std::string_view::npos) {
      throw Refusal(414, fmt::format("the request line exceeds {} bytes", max_head_));
    }
    throw Refusal(431, fmt::format("the request line and headers exceed {} bytes", max_head_));
  }
  input = rest;
  interpret_target(request);
  return grammar.framing();
}

void RequestParser::read_body(std::string_view& input, std::string& body) {
  constexpr std::string_view shortest_end = "0\r\n\r\n";  // Beast asserts that it has this much.
  Grammar& grammar = **grammar_;
  while (!done() && input.size() >= (grammar.between_chunks() ? shortest_end.size() : 1)) {
    if (grammar.take(input, max_head_ - grammar.taken_of_end(), &body)) continue;
    if (grammar.taken_of_end() + input.size() < max_head_) return;
    throw Refusal(431, fmt::format("a chunk's size line or trailers exceed {} bytes", max_head_));
  }
}

bool RequestParser::done() const { return (*grammar_)->is_done(); }

bool has_blank_line(std::string_view text) {
  return text.find("\n\r\n") != std::string_view::npos ||
         text.find("\n\n") != std::string_view::npos;
}

std::string_view reason_for(int status) {
  const beast::http::status known = beast::http::int_to_status(status);
  return known == beast::http::status::unknown ? "" : view_of(beast::http::obsolete_reason(known));
}

}  // namespace fibloop::http::detail
