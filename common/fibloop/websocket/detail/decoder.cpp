#include <fibloop/websocket/detail/decoder.hpp>

#include <algorithm>
#include <utility>

#include <fibloop/util/text.hpp>

namespace fibloop::websocket::detail {
namespace {

Fault bad_text() { return {not_utf8, "the client sent text that is not UTF-8"}; }

std::uint64_t read_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// All that comes before a frame's payload.
struct Head {
  static constexpr std::size_t largest = 14;

  bool is_control() const { return opcode >= Opcode::close; }
  bool starts_message() const { return opcode == Opcode::text || opcode == Opcode::binary; }

  Opcode opcode = Opcode::continuation;
  bool is_final = false;
  std::size_t size = 0;
  std::uint64_t payload_size = 0;
  Mask mask;
};

/// The head that `bytes` start with, or nothing if it is not all there.
std::optional<Head> read_head(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if ((bytes[0] & 0x70) != 0) throw Fault{protocol_error, "the client set a frame's reserved bits"};
  if ((bytes[1] & 0x80) == 0) throw Fault{protocol_error, "the client did not mask a frame"};
  Head head{.opcode = static_cast<Opcode>(bytes[0] & 0x0f),
            .is_final = (bytes[0] & final_bit) != 0,
            .size = 2 + sizeof(Mask),
            .payload_size = static_cast<std::uint64_t>(bytes[1] & 0x7f)};

  if (head.payload_size > largest_short_size) {
    const std::size_t size_bytes = head.payload_size == 126 ? 2 : 8;
    head.size += size_bytes;
    if (bytes.size() < head.size) return std::nullopt;
    head.payload_size = read_big_endian(bytes.substr(2, size_bytes));
    if (size_bytes != size_bytes_for(head.payload_size)) {
      throw Fault{protocol_error, "the client wrote a frame's size in more bytes than it needs"};
    }
  }
  if (bytes.size() < head.size) return std::nullopt;
  head.mask = Mask(&bytes[head.size - sizeof(Mask)]);
  return head;
}

/// A close frame's payload is empty, or a code and then a reason.
void check_close(std::string_view payload) {
  if (payload.empty()) return;
  if (payload.size() < 2 || !is_close_code(code_in_close(payload))) {
    throw Fault{protocol_error, "the client closed with a code that is not allowed"};
  }
  if (!is_utf8(payload.substr(2))) throw bad_text();
}

}  // namespace

WholeMessage::operator Message() const {
  Message message{std::string(masked.size(), '\0'), binary};
  const bool ascii = mask.remove(masked, message.data.data());
  if (!binary && !ascii && !is_utf8(message.data)) throw bad_text();
  return message;
}

int code_in_close(std::string_view payload) {
  return payload.empty() ? no_code : static_cast<int>(read_big_endian(payload.substr(0, 2)));
}

/// The general case: frames that come in several reads, and messages that come in several frames,
/// with control frames between them.
class Decoder::Assembler {
 public:
  explicit Assembler(std::size_t max_message) : max_message_(max_message) {}

  std::optional<Frame> next(std::string_view& input) {
    while (head_ || begin_frame(input)) {
      read_payload(input);
      if (head_->payload_size > 0) break;
      if (std::optional<Frame> frame = end_frame()) return frame;
    }
    return std::nullopt;
  }

  bool holds_nothing() const { return head_bytes_.empty() && !head_ && !message_kind_; }

 private:
  /// Returns whether the head is whole.
  bool begin_frame(std::string_view& input) {
    const std::size_t earlier = head_bytes_.size();
    head_bytes_ += input.substr(0, Head::largest - earlier);
    head_ = read_head(head_bytes_);
    input.remove_prefix(head_ ? head_->size - earlier : input.size());
    if (!head_) return false;
    head_bytes_.clear();

    check_order(*head_);
    if (head_->is_control()) return true;
    if (head_->payload_size > max_message_ - message_.size()) {
      throw Fault{too_large, "the client sent a message that is larger than max_message"};
    }
    if (head_->starts_message()) message_kind_ = head_->opcode;
    return true;
  }

  void check_order(const Head& head) const {
    switch (head.opcode) {
      case Opcode::continuation:
        if (message_kind_) return;
        throw Fault{protocol_error, "the client continued a message that it had not begun"};
      case Opcode::text:
      case Opcode::binary:
        if (!message_kind_) return;
        throw Fault{protocol_error, "the client began a message inside another"};
      case Opcode::close:
      case Opcode::ping:
      case Opcode::pong:
        if (head.is_final && head.payload_size <= largest_short_size) return;
        throw Fault{protocol_error, "the client sent a control frame that is split or too long"};
    }
    throw Fault{protocol_error, "the client sent a frame of an unknown kind"};
  }

  // Memory grows with the bytes that come, not with the size that the client announces.
  void read_payload(std::string_view& input) {
    std::string& payload = head_->is_control() ? control_payload_ : message_;
    const std::string_view masked = input.substr(0, head_->payload_size);
    input.remove_prefix(masked.size());
    const std::size_t earlier = payload.size();
    payload.resize(earlier + masked.size());
    head_->mask.remove(masked, &payload[earlier]);

    head_->mask = head_->mask.after(masked.size());
    head_->payload_size -= masked.size();
    if (!head_->is_control() && message_kind_ == Opcode::text) check_new_text();
  }

  // Text is checked as it comes, so that a fault is reported without waiting for the message's end.
  void check_new_text() {
    checked_text_ += span_of_utf8(std::string_view(message_).substr(checked_text_));
    const std::string_view rest = std::string_view(message_).substr(checked_text_);
    if (!rest.empty() && utf8_character_size(rest) == 0) throw bad_text();
  }

  /// Gives nothing for a fragment that is not its message's last.
  std::optional<Frame> end_frame() {
    const Head head = *std::exchange(head_, std::nullopt);
    if (head.opcode == Opcode::close) check_close(control_payload_);
    if (head.is_control()) return Frame{head.opcode, std::exchange(control_payload_, {})};
    if (!head.is_final) return std::nullopt;

    const Opcode kind = *std::exchange(message_kind_, std::nullopt);
    if (kind == Opcode::text && checked_text_ < message_.size()) throw bad_text();
    checked_text_ = 0;
    return Frame{kind, std::exchange(message_, {})};
  }

  std::size_t max_message_;

  // The frame that is coming in.
  std::string head_bytes_;    // Until the head is whole.
  std::optional<Head> head_;  // Its size and mask are for the payload that has yet to come.
  std::string control_payload_;

  // The message that is coming in.
  std::optional<Opcode> message_kind_;
  std::string message_;
  std::size_t checked_text_ = 0;  // This much of `message_` is known to be whole UTF-8 characters.
};

Decoder::Decoder(std::size_t max_message) : max_message_(max_message) {}

Decoder::~Decoder() = default;

[[gnu::flatten]] std::optional<WholeMessage> Decoder::next_if_whole(std::string_view& input) const {
  if (assembler_) return std::nullopt;
  const std::optional<Head> head = read_head(input);
  if (!head || !head->is_final || !head->starts_message() ||
      head->payload_size > std::min(input.size() - head->size, max_message_)) {
    return std::nullopt;
  }
  const std::string_view masked(input.data() + head->size, head->payload_size);
  input.remove_prefix(head->size + masked.size());
  return WholeMessage{masked, head->mask, head->opcode == Opcode::binary};
}

std::optional<Frame> Decoder::next(std::string_view& input) {
  if (input.empty()) return std::nullopt;
  if (!assembler_) assembler_ = std::make_unique<Assembler>(max_message_);
  std::optional<Frame> frame = assembler_->next(input);
  if (assembler_->holds_nothing()) assembler_.reset();
  return frame;
}

}  // namespace fibloop::websocket::detail
