#include <fibloop/websocket/detail/frames.hpp>

#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

namespace fibloop::websocket::detail {
namespace {

constexpr std::size_t largest_short_size = 125;

/// How many bytes after the first two hold a payload's size.
std::size_t size_bytes_for(std::uint64_t size) {
  if (size <= largest_short_size) return 0;
  return size <= 0xffff ? 2 : 8;
}

/// The same, as a head's second byte announces it.
std::size_t size_bytes_after(unsigned char second_byte) {
  const std::size_t size = second_byte & 0x7f;
  if (size <= largest_short_size) return 0;
  return size == 126 ? 2 : 8;
}

void append_big_endian(std::string& out, std::uint64_t number, std::size_t bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

std::uint64_t read_big_endian(const auto& bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// Works on four bytes at a time, in a loop that the compiler widens further.
void unmask(std::span<char> bytes, std::array<unsigned char, 4> mask) {
  std::uint32_t mask_word = 0;
  std::memcpy(&mask_word, mask.data(), 4);
  std::size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], 4);
    word ^= mask_word;
    std::memcpy(&bytes[at], &word, 4);
  }
  for (; at < bytes.size(); ++at) bytes[at] = static_cast<char>(bytes[at] ^ mask[at % 4]);
}

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const unsigned char byte : text) bits |= byte;
  return (bits & 0x8080'8080'8080'8080) == 0;
}

/// How many bytes the UTF-8 character that starts with this byte has.
std::size_t character_size(unsigned char first) {
  if (first < 0xc0) return 1;
  if (first < 0xe0) return 2;
  return first < 0xf0 ? 3 : 4;
}

/// The bytes at the end of `text` that start a character and do not finish it.
std::string_view unfinished_character(std::string_view text) {
  if (text.empty() || static_cast<unsigned char>(text.back()) < 0x80) return {};
  for (std::size_t size = 1; size <= std::min<std::size_t>(text.size(), 3); ++size) {
    const std::string_view tail = text.substr(text.size() - size);
    if (character_size(tail[0]) > size) return tail;
  }
  return {};
}

/// Whether further bytes could make it a valid character. Its second byte decides that.
bool could_become_utf8(std::string_view unfinished) {
  if (unfinished.size() < 2) return true;
  std::string finished(unfinished);
  finished.resize(character_size(unfinished[0]), '\x80');
  return is_utf8(finished);
}

/// What is wrong with a close frame's payload, which is empty, or a code and then a reason.
std::optional<CloseCode> fault_in_close(std::string_view payload) {
  if (payload.empty()) return std::nullopt;
  const auto code = static_cast<int>(read_big_endian(payload.substr(0, 2)));
  if (payload.size() < 2 || !is_close_code(code)) return protocol_error;
  if (!is_utf8(payload.substr(2))) return not_utf8;
  return std::nullopt;
}

}  // namespace

// 1004 to 1006 and 1015 are reserved. IANA has added 1012 to 1014 to those of the RFC.
bool is_close_code(int code) {
  const auto within = [code](int first, int last) { return code >= first && code <= last; };
  return within(1000, 1003) || within(1007, 1014) || within(3000, 4999);
}

std::string close_payload(int code) {
  std::string payload;
  append_big_endian(payload, code, 2);
  return payload;
}

std::string frame_head(Opcode opcode, std::size_t size) {
  constexpr int final_fragment = 0x80;
  const std::size_t size_bytes = size_bytes_for(size);
  const std::size_t second_byte = size_bytes == 0 ? size : (size_bytes == 2 ? 126 : 127);
  std::string head{static_cast<char>(final_fragment | static_cast<int>(opcode)),
                   static_cast<char>(second_byte)};
  append_big_endian(head, size, size_bytes);
  return head;
}

// simdjson takes a while to set up, which a short text in ASCII need not pay for.
bool is_utf8(std::string_view text) {
  return (text.size() < 128 && is_ascii(text)) || simdjson::validate_utf8(text);
}

// Flattened, as a short message spends more on these calls than in them.
[[gnu::flatten]] std::optional<Frame> Decoder::next(std::string_view& input) {
  try {
    while (payload_left_ > 0 || read_head(input)) {
      read_payload(input);
      if (payload_left_ > 0) break;
      if (std::optional<Frame> frame = end_frame()) return frame;
    }
    return std::nullopt;
  } catch (const Fault& fault) {
    return Frame{Opcode::close, close_payload(fault.code)};
  }
}

/// Returns whether the head is whole.
bool Decoder::read_head(std::string_view& input) {
  // Copying as much as the longest head has is quicker than finding out how much this one has.
  const std::size_t earlier = head_size_;
  if (earlier == 0 && input.size() >= head_.size()) {
    std::memcpy(head_.data(), input.data(), head_.size());
  } else {
    std::ranges::copy(input.substr(0, head_.size() - earlier), head_.begin() + earlier);
  }
  const std::size_t known = earlier + input.size();
  if (known >= 2) check_first_two_bytes();

  const std::size_t size_bytes = known >= 2 ? size_bytes_after(head_[1]) : 0;
  const std::size_t whole = 2 + size_bytes + mask_.size();
  head_size_ = std::min(known, whole);
  input.remove_prefix(head_size_ - earlier);
  if (head_size_ < whole) return false;
  begin_payload(size_bytes);
  return true;
}

void Decoder::check_first_two_bytes() const {
  bool allowed = false;
  switch (opcode()) {
    case Opcode::continuation:
      allowed = message_kind_.has_value();
      break;
    case Opcode::text:
    case Opcode::binary:
      allowed = !message_kind_.has_value();
      break;
    case Opcode::close:
    case Opcode::ping:
    case Opcode::pong:
      allowed = is_final() && size_bytes_after(head_[1]) == 0;
      break;
  }
  const bool has_reserved_bits = (head_[0] & 0x70) != 0;
  const bool masked = (head_[1] & 0x80) != 0;
  if (!allowed || has_reserved_bits || !masked) throw Fault{protocol_error};
}

void Decoder::begin_payload(std::size_t size_bytes) {
  payload_left_ =
      size_bytes == 0 ? head_[1] & 0x7f : read_big_endian(std::span(head_).subspan(2, size_bytes));
  if (size_bytes != size_bytes_for(payload_left_)) throw Fault{protocol_error};
  std::copy_n(&head_[2 + size_bytes], mask_.size(), mask_.begin());

  if (is_control()) return;
  if (payload_left_ > max_message_ - message_.size()) throw Fault{too_large};
  if (opcode() != Opcode::continuation) message_kind_ = opcode();
}

// Memory grows with the bytes that come, not with the size that the client announces.
void Decoder::read_payload(std::string_view& input) {
  std::string& payload = is_control() ? control_payload_ : message_;
  const std::size_t count = std::min<std::uint64_t>(payload_left_, input.size());
  payload += input.substr(0, count);
  input.remove_prefix(count);
  payload_left_ -= count;

  unmask(std::span(payload).last(count), mask_);
  if (payload_left_ > 0) std::ranges::rotate(mask_, mask_.begin() + count % mask_.size());
  if (!is_control() && message_kind_ == Opcode::text) check_new_text();
}

// Text is checked as it comes, so that a fault is reported without waiting for the message's end.
void Decoder::check_new_text() {
  std::string_view text = std::string_view(message_).substr(checked_text_);
  const std::string_view unfinished = unfinished_character(text);
  text.remove_suffix(unfinished.size());
  if (!is_utf8(text) || !could_become_utf8(unfinished)) throw Fault{not_utf8};
  checked_text_ += text.size();
}

/// Gives nothing for a fragment that is not its message's last.
std::optional<Frame> Decoder::end_frame() {
  head_size_ = 0;
  if (opcode() == Opcode::close) {
    if (const std::optional<CloseCode> code = fault_in_close(control_payload_)) throw Fault{*code};
  }
  if (is_control()) return Frame{opcode(), std::exchange(control_payload_, {})};
  if (!is_final()) return std::nullopt;

  const Opcode kind = *std::exchange(message_kind_, std::nullopt);
  if (kind == Opcode::text && checked_text_ < message_.size()) throw Fault{not_utf8};
  checked_text_ = 0;
  return Frame{kind, std::exchange(message_, {})};
}

}  // namespace fibloop::websocket::detail
