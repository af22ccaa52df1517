// What stands between the source of a streamed upload and libcurl.
#pragma once

#include <list>

#include <fibloop/async/wait_group.hpp>
#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {

/// The pieces that have been read ahead, so that several can go out in one write.
class UnsentPieces {
 public:
  static constexpr std::size_t capacity = std::size_t{256} * 1024;

  bool empty() const { return size_ == 0; }
  bool full() const { return size_ >= capacity || pieces_.size() >= most_pieces; }
  void add(std::string piece);
  /// Returns how many bytes it has moved.
  std::size_t move_to(std::span<char> room);

 private:
  static constexpr std::size_t most_pieces = 64;

  std::list<std::string> pieces_;
  std::size_t taken_ = 0;  // From the first piece.
  std::size_t size_ = 0;
};

/// Makes the request's `read` count its unfinished calls. A transfer that ends early cancels the
/// call in progress, which may use the caller's variables until it has unwound.
std::shared_ptr<WaitGroup> count_reads(ClientRequest& request);

/// If the request has a `length`, makes its `read` fail with ClientError unless it gives just that
/// many bytes. Throws ClientError for a `body` of another length.
void hold_to_its_length(ClientRequest& request);

}  // namespace fibloop::http::detail
