#include <fibloop/http/detail/parser.hpp>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <fmt/format.h>

#include <fibloop/http/detail/target.hpp>

namespace fibloop::http::detail {
namespace {

namespace beast = boost::beast;

}  // namespace

class RequestParser::Chunks final : public beast::http::basic_parser<true> {
 public:
  explicit Chunks(std::size_t max_line) : max_line_(max_line) {
    // Beast's own limits depend on how the bytes were split, so we keep the count.
    header_limit(std::numeric_limits<std::uint32_t>::max());
    body_limit(std::numeric_limits<std::uint64_t>::max());
    // It reads whole messages only, so it gets a head that says no more than "chunked".
    std::string_view head = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
    take(head, head.size());
  }

  void read(std::string_view& input, std::string& body) {
    constexpr std::string_view shortest_end = "0\r\n\r\n";  // Beast asserts that it has this much.
    body_ = &body;
    while (!is_done() && input.size() >= (between_chunks() ? shortest_end.size() : 1)) {
      if (take(input, max_line_ - taken_of_end_)) continue;
      if (taken_of_end_ + input.size() < max_line_) return;
      throw Refusal(431, fmt::format("a chunk's size line or trailers exceed {} bytes", max_line_));
    }
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  /// Returns false if it needs more bytes to go on.
  bool take(std::string_view& input, std::size_t most) {
    Code code;
    const auto taken = put(boost::asio::buffer(input.data(), std::min(input.size(), most)), code);
    input.remove_prefix(taken);
    if (reached_last_chunk_) taken_of_end_ += taken;
    if (code == beast::http::error::need_more) return false;
    if (!code) return true;
    throw Refusal(400, fmt::format("not valid HTTP/1.1 with CRLF line ends: {}", code.message()));
  }

  bool between_chunks() const { return left_in_chunk_ == 0 && !reached_last_chunk_; }

  void on_chunk_header_impl(std::uint64_t size, Text /*extensions*/, Code&) override {
    left_in_chunk_ = size;
    reached_last_chunk_ = size == 0;
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, Code&) override {
    left_in_chunk_ -= piece.size();
    body_->append(piece.data(), piece.size());
    return piece.size();
  }

  // Trailers are dropped, as one must not pass for a header that a proxy has checked.
  void on_field_impl(beast::http::field, Text, Text, Code&) override {}
#if BOOST_VERSION >= 109000  // Before this, they come to on_field_impl.
  void on_trailer_field_impl(beast::http::field, Text, Text, Code&) override {}
#endif

  void on_request_impl(beast::http::verb, Text, Text, int /*version*/, Code&) override {}
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Code&) override {}
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*size*/, Code&) override {}
  std::size_t on_body_impl(Text /*piece*/, Code&) override { return 0; }
  void on_finish_impl(Code&) override {}

  std::size_t max_line_;
  std::string* body_ = nullptr;
  std::uint64_t left_in_chunk_ = 0;
  bool reached_last_chunk_ = false;
  // Boost 1.81 takes the last chunk and the trailers whole. Boost 1.91 takes a line at a time.
  std::size_t taken_of_end_ = 0;
};

RequestParser::RequestParser(std::size_t max_head) : max_head_(max_head) {}

RequestParser::~RequestParser() = default;

// A head nearly always comes in one piece, so a partial one is simply parsed again later.
bool RequestParser::read_head(std::string_view& input, Request& request) {
  while (input.starts_with("\r\n")) input.remove_prefix(2);
  const std::string_view allowed = input.substr(0, max_head_);
  HeadParser head(allowed, framing_);
  if (input == "\r" || !head.parse(request)) {
    if (allowed.size() < max_head_) return false;
    if (allowed.find('\n') == std::string_view::npos) {
      throw Refusal(414, fmt::format("the request line exceeds {} bytes", max_head_));
    }
    throw Refusal(431, fmt::format("the request line and headers exceed {} bytes", max_head_));
  }
  input.remove_prefix(allowed.size() - head.rest().size());
  interpret_target(request);

  body_left_ = framing_.content_length;
  chunks_ = framing_.chunked ? std::make_unique<Chunks>(max_head_) : nullptr;
  return true;
}

void RequestParser::read_body(std::string_view& input, std::string& body) {
  if (chunks_) {
    chunks_->read(input, body);
    if (chunks_->is_done()) chunks_.reset();
    return;
  }
  const std::size_t count = std::min<std::uint64_t>(body_left_, input.size());
  body += input.substr(0, count);
  input.remove_prefix(count);
  body_left_ -= count;
}

bool has_blank_line(std::string_view text) {
  return text.find("\n\r\n") != std::string_view::npos ||
         text.find("\n\n") != std::string_view::npos;
}

std::string_view reason_for(int status) {
  const beast::http::status known = beast::http::int_to_status(status);
  if (known == beast::http::status::unknown) return "";
  const beast::string_view reason = beast::http::obsolete_reason(known);
  return {reason.data(), reason.size()};
}

}  // namespace fibloop::http::detail
