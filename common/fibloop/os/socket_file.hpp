// Binding a Unix socket creates a file. The kernel never removes it, and refuses to bind there
// again while it exists. So a server has to clear up after itself, and after one that crashed.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include <fibloop/os/address.hpp>

namespace fibloop::os {

/// Binds a socket to any address, or throws. If a Unix socket's file is in the way and no process
/// has that socket open, it is replaced. Any other file is left alone.
void bind_socket(int socket, const Address& address, std::string_view operation);

/// Removes the file of a socket that was just bound, when destroyed. Do that before the socket is
/// closed. A file that has since taken its place stays, and so does a parent's after a fork.
class SocketFile {
 public:
  /// For an address that has no file, it does nothing.
  explicit SocketFile(const Address& address);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

 private:
  std::string path_;  // Absolute, since the program may change its folder.
  dev_t device_ = 0;
  ino_t inode_ = 0;
  pid_t owner_;
};

}  // namespace fibloop::os
