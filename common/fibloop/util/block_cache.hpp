// Small blocks of memory that a thread has finished with, kept for the next object of their size.
// A promise may live for a few nanoseconds, and malloc and free would then be most of its cost.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

namespace fibloop::detail {

/// Every block comes from `operator new`, so any thread may release it. Until `open` is called on
/// a thread, nothing is kept there.
class BlockCache {
 public:
  static constexpr std::size_t largest_block = 1024;

  static void* allocate(std::size_t size) {
    if (size > largest_block) return ::operator new(size);
    FreeList& list = list_for(size);
    if (list.first == nullptr) return ::operator new(rounded(size));
    ++list.room;
    kept_bytes -= rounded(size);
    return std::exchange(list.first, list.first->next);
  }

  static void release(void* block, std::size_t size) noexcept {
    if (size > largest_block || list_for(size).room == 0) return ::operator delete(block);
    FreeList& list = list_for(size);
    --list.room;
    kept_bytes += rounded(size);
    list.first = ::new (block) FreeBlock{list.first};
  }

  static void open() {
    for (std::size_t size = step; size <= largest_block; size += step) {
      list_for(size).room = most_bytes_in_a_list / size;
    }
  }

  /// Frees what is kept, and keeps no more.
  static void close() {
    for (FreeList& list : lists) {
      while (list.first != nullptr) ::operator delete(std::exchange(list.first, list.first->next));
      list.room = 0;
    }
    kept_bytes = 0;
  }

  /// Whether it keeps more than a quiet program needs, as after a burst of work.
  static bool has_extra_blocks() { return kept_bytes > usual_bytes; }

  /// Frees what an open cache keeps.
  static void clear() {
    close();
    open();
  }

 private:
  static constexpr std::size_t step = sizeof(void*);
  static constexpr std::size_t most_bytes_in_a_list = std::size_t{64} * 1024;
  static constexpr std::size_t usual_bytes = std::size_t{32} * 1024;

  struct FreeBlock {
    FreeBlock* next;
  };
  struct FreeList {
    FreeBlock* first;
    std::size_t room;  // For how many more blocks.
  };

  static std::size_t rounded(std::size_t size) { return (size + step - 1) / step * step; }
  static FreeList& list_for(std::size_t size) { return lists[rounded(size) / step]; }

  static inline constinit thread_local std::array<FreeList, largest_block / step + 1> lists{};
  static inline constinit thread_local std::size_t kept_bytes = 0;
};

/// A class that derives from this gets its memory from the cache.
struct Recycled {
  // NOLINTNEXTLINE(misc-new-delete-overloads): its partner is the one that is told the size.
  static void* operator new(std::size_t size) { return BlockCache::allocate(size); }
  static void operator delete(void* block, std::size_t size) { BlockCache::release(block, size); }

  // The cache's blocks have only the usual alignment.
  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) {
    ::operator delete(block, alignment);
  }
};

/// An allocator that gives a standard container its memory from the cache.
template <typename T>
struct RecyclingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.

  RecyclingAllocator() = default;
  template <typename Other>
  RecyclingAllocator(RecyclingAllocator<Other> /*other*/) {}
  bool operator==(const RecyclingAllocator&) const = default;

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    return static_cast<T*>(BlockCache::allocate(count * sizeof(T)));
  }
  void deallocate(T* nodes, std::size_t count) { BlockCache::release(nodes, count * sizeof(T)); }
};

}  // namespace fibloop::detail
