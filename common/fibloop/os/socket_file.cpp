#include <fibloop/os/socket_file.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

#include <fmt/format.h>

#include <fibloop/os/descriptor.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop::os {
namespace {

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

/// Two servers that start together could both find a file stale, and the slower would then remove
/// the faster one's new file. So they take turns. Any program may lock a folder for reasons of its
/// own, which is why the wait is short.
Descriptor lock_folder(const std::string& folder) {
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (int tries = 0; lock && tries < 100; ++tries) {
    if (::flock(lock.number(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    ::usleep(1000);
  }
  return lock;
}

/// Asks with a datagram socket. That is refused only if nothing is bound to the file, and a server
/// that is there does not see it as a client.
bool is_abandoned(const Address& address) {
  const Descriptor probe(checked(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
  return ::connect(probe.number(), address.data(), address.size()) < 0 && errno == ECONNREFUSED;
}

void remove_if_stale(const Address& address, std::string_view operation) {
  const std::string path = address.path();
  struct stat status{};
  if (::lstat(path.c_str(), &status) < 0) return;
  if (!S_ISSOCK(status.st_mode)) {
    throw std::system_error(std::make_error_code(std::errc::file_exists),
                            fmt::format("{}, which is not a socket", operation));
  }
  const Descriptor lock = lock_folder(folder_of(path));
  if (is_abandoned(address) && ::unlink(path.c_str()) < 0) {
    throw_errno(fmt::format("{}: remove the socket file of an earlier server", operation));
  }
}

}  // namespace

void bind_socket(int socket, const Address& address, std::string_view operation) {
  const std::string path = address.path();
  if (!path.empty()) remove_if_stale(address, operation);
  if (::bind(socket, address.data(), address.size()) == 0) return;
  if (errno != ENOENT) throw_errno(operation);
  throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                          fmt::format("{}: find the folder {:?}", operation, folder_of(path)));
}

SocketFile::SocketFile(const Address& address) : owner_(::getpid()) {
  const std::unique_ptr<char, void (*)(void*)> absolute(::realpath(address.path().c_str(), nullptr),
                                                        std::free);
  struct stat status{};
  if (!absolute || ::lstat(absolute.get(), &status) < 0) return;
  path_ = absolute.get();
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

SocketFile::~SocketFile() {
  struct stat status{};
  if (path_.empty() || owner_ != ::getpid() || ::lstat(path_.c_str(), &status) < 0) return;
  if (status.st_dev == device_ && status.st_ino == inode_) ::unlink(path_.c_str());
}

}  // namespace fibloop::os
