#include <fibloop/websocket/frames.hpp>

#include <wslay/wslay.h>

#include <utility>

namespace fibloop::websocket::detail {
namespace {

/// How many bytes after the first two hold a payload's size.
int size_bytes(std::uint64_t size) {
  if (size < 126) return 0;
  return size <= 0xffff ? 2 : 8;
}

void append_big_endian(std::string& out, std::uint64_t number, int bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

}  // namespace

std::string frame_head(Opcode opcode, std::size_t size) {
  constexpr int final_fragment = 0x80;
  const int extra = size_bytes(size);
  std::string head(1, static_cast<char>(final_fragment | static_cast<int>(opcode)));
  head += static_cast<char>(extra == 0 ? size : 126 + extra / 8);
  append_big_endian(head, size, extra);
  return head;
}

std::string close_payload(int code) {
  std::string payload;
  append_big_endian(payload, code, 2);
  return payload;
}

class Decoder::Progress {
 public:
  explicit Progress(std::size_t max_message) : max_message_(max_message) {
    const wslay_event_callbacks callbacks{.recv_callback = give_input,
                                          .send_callback = discard_output,
                                          .on_frame_recv_start_callback = start_frame,
                                          .on_frame_recv_chunk_callback = take_payload,
                                          .on_frame_recv_end_callback = end_frame,
                                          .on_msg_recv_callback = end_message};
    if (::wslay_event_context_server_init(&context_, &callbacks, this) != 0) throw std::bad_alloc();
    // It would allocate for each fragment, which a client could make one byte long.
    ::wslay_event_config_set_no_buffering(context_, 1);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { ::wslay_event_context_free(context_); }

  std::vector<Frame> feed(std::string_view bytes) {
    input_ = bytes;
    undecoded_ += bytes.size();
    const bool broken = ::wslay_event_recv(context_) != 0;
    ::wslay_event_send(context_);  // We send our own answers, but its close code tells the fault.
    if (broken) add_close(WSLAY_CODE_PROTOCOL_ERROR);
    if (::wslay_event_get_close_sent(context_) != 0) {
      add_close(::wslay_event_get_status_code_sent(context_));
    }
    return std::exchange(frames_, {});
  }

  bool between_messages() const { return undecoded_ == 0 && !in_message_; }

 private:
  using Context = wslay_event_context_ptr;
  static Progress& from(void* self) { return *static_cast<Progress*>(self); }

  static ssize_t give_input(Context context, std::uint8_t* room, std::size_t size, int,
                            void* self) {
    std::string_view& input = from(self).input_;
    const std::size_t count = input.copy(reinterpret_cast<char*>(room), size);
    input.remove_prefix(count);
    if (count > 0) return static_cast<ssize_t>(count);
    ::wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
    return -1;
  }

  static ssize_t discard_output(Context, const std::uint8_t*, std::size_t size, int, void*) {
    return static_cast<ssize_t>(size);
  }

  static void start_frame(Context, const wslay_event_on_frame_recv_start_arg* frame, void* self) {
    Progress& progress = from(self);
    constexpr int start_and_mask = 6;
    progress.frame_size_ =
        start_and_mask + size_bytes(frame->payload_length) + frame->payload_length;
    progress.in_control_frame_ = wslay_is_ctrl_frame(frame->opcode) != 0;
    if (progress.in_control_frame_) return;
    progress.in_message_ = true;
    if (frame->payload_length > progress.max_message_ - progress.message_.size()) {
      progress.add_close(WSLAY_CODE_MESSAGE_TOO_BIG);
    }
  }

  static void take_payload(Context, const wslay_event_on_frame_recv_chunk_arg* part, void* self) {
    Progress& progress = from(self);
    if (progress.in_control_frame_ || progress.closed_) return;
    progress.message_.append(reinterpret_cast<const char*>(part->data), part->data_length);
  }

  static void end_frame(Context, void* self) { from(self).undecoded_ -= from(self).frame_size_; }

  static void end_message(Context, const wslay_event_on_msg_recv_arg* message, void* self) {
    Progress& progress = from(self);
    const auto opcode = static_cast<Opcode>(message->opcode);
    if (progress.in_control_frame_) {
      progress.add({opcode, {message->msg, message->msg + message->msg_length}});
    } else {
      progress.in_message_ = false;
      progress.add({opcode, std::exchange(progress.message_, {})});
    }
  }

  void add_close(int code) { add({Opcode::close, close_payload(code)}); }
  void add(Frame frame) {
    if (closed_) return;
    closed_ = frame.opcode == Opcode::close;
    frames_.push_back(std::move(frame));
  }

  Context context_ = nullptr;
  std::size_t max_message_;
  std::string_view input_;
  std::string message_;
  std::vector<Frame> frames_;
  std::uint64_t undecoded_ = 0;  // Bytes fed that belong to no finished frame.
  std::uint64_t frame_size_ = 0;
  bool in_control_frame_ = false;
  bool in_message_ = false;
  bool closed_ = false;
};

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

std::vector<Frame> Decoder::feed(std::string_view bytes, std::size_t max_message) {
  if (!progress_) progress_ = std::make_unique<Progress>(max_message);
  std::vector<Frame> frames = progress_->feed(bytes);
  if (progress_->between_messages()) progress_.reset();
  return frames;
}

}  // namespace fibloop::websocket::detail
