// Turns bytes into a response. Unlike the server, it forgives the common slips: a bare LF, a
// folded line, a missing reason, spaces after a chunk's size.
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {

class ResponseParser {
 public:
  /// `method` is the request's, and must outlive the parser.
  explicit ResponseParser(std::string_view method) : method_(method) {}

  /// Takes all of `input`, and appends to `body` what belongs there. Throws ClientError.
  void read(std::string_view input, std::string& body);
  /// The peer has closed in good order, which is how a body with no length and no chunks ends.
  void end_input();

  bool has_begun() const { return head_.status != 0 || !line_.empty(); }
  bool has_head() const { return part_ > Part::fields; }
  bool done() const { return part_ == Part::done; }
  /// Once it is done: whether the connection can be used again.
  bool keeps_connection() const { return keeps_connection_; }
  /// The status, the headers, and the length if that is known.
  Response& head() { return head_; }

 private:
  /// In the order in which they come.
  enum class Part : std::uint8_t {
    status_line,
    fields,
    counted_body,
    body_until_close,
    chunk_size,
    chunk,
    chunk_end,
    trailers,
    done,
  };

  void read_body(std::string_view& input, std::string& body);
  void read_line(std::string_view& input);
  void take_line(std::string_view line);
  void take_status_line(std::string_view line);
  void take_field_line(std::string_view line);
  void choose_framing();

  std::string_view method_;
  Part part_ = Part::status_line;
  Response head_{.status = 0};
  std::string line_;            // As far as it has come.
  std::string field_;           // The latest, which a folded line may yet continue.
  std::size_t line_bytes_ = 0;  // Of all the lines since the last byte of body.
  std::uint64_t left_ = 0;      // Of a counted body or a chunk.
  bool http_1_0_ = false;
  bool keeps_connection_ = false;
};

}  // namespace fibloop::http::detail
