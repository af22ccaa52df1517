// Ownership of a file descriptor, and the process's limit on them.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <string_view>
#include <utility>

namespace fibloop::os {

/// The two things that a descriptor can become ready for.
enum class Direction { read, write };

/// Closes its descriptor when destroyed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// The kernel's number for it, or -1 if there is none.
  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// Like write(2), or with an offset pwrite(2). But a closed pipe or a file past `ulimit -f` only
/// makes it fail, where their signals would end the program.
ssize_t write_without_signals(int descriptor, std::string_view bytes, off_t offset = -1);
/// Like sendfile(2), but a closed socket only makes it fail.
ssize_t send_file_without_signals(int socket, int file, off_t offset, std::size_t size);

/// Raises the soft limit on open descriptors to the hard one, and returns it.
std::size_t raise_descriptor_limit();

}  // namespace fibloop::os
