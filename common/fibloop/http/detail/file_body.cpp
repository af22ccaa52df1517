#include <fibloop/http/detail/file_body.hpp>

#include <fcntl.h>

#include <fibloop/http/message.hpp>
#include <fibloop/work/detail/file_pools.hpp>

namespace fibloop::http::detail {
namespace {

/// Each piece waits for a turn of the loop and ends in a short packet, so small ones cost much CPU.
constexpr std::size_t piece_size = std::size_t{512} * 1024;
/// The most in one call of sendfile, so that a fast client cannot keep a thread to itself.
constexpr std::size_t most_sent_directly = std::size_t{4} * 1024 * 1024;

}  // namespace

struct FileBody::Unsent {
  off_t offset() const { return static_cast<off_t>(range.offset); }
  void skip(std::size_t count) { range = {range.offset + count, range.size - count}; }

  /// Empty if the kernel does not have the next bytes in memory.
  std::string take_cached() {
    std::string piece(std::min<std::uint64_t>(range.size, piece_size), '\0');
    piece.resize(fibloop::detail::read_cached(file, piece, offset()));
    skip(piece.size());
    return piece;
  }

  // These two may wait for the disk.

  std::string take(std::size_t most) {
    if (range.size == 0) return "";
    std::string piece = fibloop::detail::read_from_disk(
        file, std::min<std::uint64_t>(range.size, most), offset(), "read a static file");
    // The length has been promised, so all that the server can do is to break the response off.
    if (piece.empty()) throw Refusal(500, "the file has shrunk");
    skip(piece.size());
    return piece;
  }

  /// It ignores an error, since the read and the write of the next piece will meet that too.
  void send_to(const os::Descriptor& socket) {
    ::fcntl(socket.number(), F_SETFL, O_NONBLOCK);  // sendfile has no flag for that.
    const ssize_t count =
        os::send_file_without_signals(socket.number(), file.number(), offset(),
                                      std::min<std::uint64_t>(range.size, most_sent_directly));
    if (count > 0) skip(count);
  }

  os::Descriptor file;
  ByteRange range;
};

FileBody::FileBody(os::Descriptor file, ByteRange range)
    : unsent_(std::make_shared<Unsent>(Unsent{std::move(file), range})) {}

std::uint64_t FileBody::size() const { return unsent_->range.size; }

Promise<std::string> FileBody::operator()() const {
  if (size() == 0) return resolved(std::string());
  ThreadPool& pool = fibloop::detail::FilePools::of_this_loop().pieces;
  if (os::Descriptor socket = idle_socket()) {
    return pool.submit([unsent = unsent_, socket = std::move(socket)] {
      unsent->send_to(socket);
      // The socket may have no more room. Writing a piece to the stream makes that wait for some.
      return unsent->take(StreamLimits().high_water_mark);
    });
  }
  if (std::string piece = unsent_->take_cached(); !piece.empty()) return resolved(std::move(piece));
  return pool.submit([unsent = unsent_] { return unsent->take(piece_size); });
}

/// A descriptor of its own for a job, since the stream may close meanwhile. There is none under
/// TLS, and none while earlier bytes wait in the stream.
os::Descriptor FileBody::idle_socket() const {
  if (stream_ == nullptr || dynamic_cast<SocketTransport*>(stream_->transport()) == nullptr) {
    return {};
  }
  stream_->flush();
  if (stream_->closed() || stream_->queued() > 0) return {};
  return os::Descriptor(::fcntl(stream_->transport()->number(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace fibloop::http::detail
