// The bytes that a stream has queued. They are added at the back, and sent from the front.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include <fibloop/util/block_cache.hpp>

namespace fibloop::detail {

/// A std::string would do, but a short reply would spend more in its appends and in malloc than in
/// all the rest of a write.
class SendBuffer {
 public:
  SendBuffer() = default;
  SendBuffer(const SendBuffer&) = delete;
  SendBuffer& operator=(const SendBuffer&) = delete;
  ~SendBuffer() { free(); }

  std::string_view bytes() const { return {memory_ + front_, size()}; }
  std::size_t size() const { return back_ - front_; }
  /// How much `append` may add.
  std::size_t room() const { return capacity_ - back_; }

  void make_room(std::size_t wanted) {
    if (wanted <= room()) return;
    const std::size_t capacity = std::max({first_capacity, size() + wanted, 2 * size()});
    auto* const memory = static_cast<char*>(BlockCache::allocate(capacity));
    std::ranges::copy(bytes(), memory);
    free();
    memory_ = memory;
    capacity_ = capacity;
    back_ -= std::exchange(front_, 0);
  }

  void append(std::string_view head, std::string_view body) {
    char* const place = memory_ + back_;
    back_ += head.size() + body.size();
    if (!head.empty()) std::memcpy(place, head.data(), head.size());
    if (!body.empty()) std::memcpy(place + head.size(), body.data(), body.size());
  }

  void drop_front(std::size_t count) {
    front_ += count;
    if (front_ == back_) front_ = back_ = 0;
  }

 private:
  // Enough for most batches of small writes. Any larger buffer goes back to malloc, so the cache
  // keeps only this one size.
  static constexpr std::size_t first_capacity = BlockCache::largest_block;

  void free() {
    if (memory_ != nullptr) BlockCache::release(memory_, capacity_);
  }

  char* memory_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t front_ = 0;
  std::size_t back_ = 0;
};

}  // namespace fibloop::detail
