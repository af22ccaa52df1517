#include <fibloop/work/detail/blocking_files.hpp>

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <random>
#include <thread>

#include <fmt/format.h>

#include <fibloop/async/errors.hpp>
#include <fibloop/io/transport.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {
namespace {

namespace fs = std::filesystem;

constexpr int never_block = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
/// How much is read or written between two looks at the stop token.
constexpr std::size_t file_piece_size = std::size_t{4} << 20;

// Once the loop is ending, a named pipe has this long to find a reader, and the reader this long to
// take the next byte. The second is what streams allow.
constexpr std::chrono::seconds wait_for_a_reader{1};
constexpr std::chrono::seconds wait_for_progress{30};

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

/// Returns false if `limit` has passed first. A negative one never does.
bool block_until_ready(int descriptor, short event, const std::stop_token& stop,
                       std::chrono::milliseconds limit = std::chrono::milliseconds(-1)) {
  const os::Descriptor stopped(os::checked(::eventfd(0, EFD_CLOEXEC), "wait for a file"));
  const std::stop_callback wake_up(stop, [&] { ::eventfd_write(stopped.number(), 1); });
  std::array<pollfd, 2> either{{{descriptor, event, 0}, {stopped.number(), POLLIN, 0}}};
  const auto ready =
      TEMP_FAILURE_RETRY(::poll(either.data(), either.size(), static_cast<int>(limit.count())));
  throw_if_stopped(stop);
  return ready != 0;
}

bool loop_is_ending(const WaitLimits& limits) {
  return limits.patience != nullptr && limits.patience->loop_is_ending;
}

[[noreturn]] void give_up(Patience& patience, const std::string& operation) {
  patience.spent = true;
  throw std::system_error(std::make_error_code(std::errc::timed_out),
                          operation + ", which nobody reads, before the loop ends");
}

/// "read FILE", for errors. The system would cut the path at a NUL, and take another file.
std::string operation_on(std::string_view verb, const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) {
    throw std::invalid_argument(
        fmt::format("cannot {} {:?}: a path cannot hold a NUL byte", verb, path.native()));
  }
  return fmt::format("{} {}", verb, path.native());
}

struct stat status_of(const os::Descriptor& file, const std::string& operation) {
  struct stat status{};
  os::checked(::fstat(file.number(), &status), operation);
  return status;
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// A link in /proc, where /dev/stdout leads, stands for an open descriptor and not for a name.
bool is_descriptor_link(const fs::path& path) {
  struct statfs system{};
  std::error_code unreachable;  // Then `open` says why.
  return is_symlink(path, unreachable) && ::statfs(folder_of(path).c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

/// Follows symbolic links, as far as they stand for names. `open` will refuse a circle.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code not_a_link;
  for (int link = 0; link < most_links; ++link) {
    const fs::path target = read_symlink(path, not_a_link);
    if (not_a_link || is_descriptor_link(path)) break;
    path = path.parent_path() / target;
  }
  return path;
}

/// Our own descriptor is copied, so that we go on where its other users are.
os::Descriptor open_descriptor_link(const fs::path& link, FileMode mode,
                                    const std::string& operation) {
  const int flags = (mode == FileMode::read ? O_RDONLY : O_WRONLY | O_APPEND) | never_block;
  const bool ours = equivalent(folder_of(link), "/proc/self/fd");
  const int file =
      ours ? ::fcntl(std::stoi(link.filename()), F_DUPFD_CLOEXEC, 0) : ::open(link.c_str(), flags);
  return os::Descriptor(os::checked(file, operation));
}

/// A named pipe cannot be opened until it has a reader, and nothing announces one.
/// If `open` fails in any other way, the result is empty and errno says why.
os::Descriptor open_for_writing(const fs::path& path, int flags, const std::string& operation,
                                const WaitLimits& limits) {
  constexpr std::chrono::milliseconds pause{10};
  std::chrono::milliseconds since_the_end{0};
  while (true) {
    const int file = ::open(path.c_str(), O_WRONLY | flags | never_block, 0666);
    if (file >= 0 || errno != ENXIO || !is_fifo(path)) return os::Descriptor(file);
    throw_if_stopped(limits.stop);
    if (loop_is_ending(limits)) since_the_end += pause;
    if (since_the_end > wait_for_a_reader) give_up(*limits.patience, operation);
    std::this_thread::sleep_for(pause);
  }
}

/// For a file of any kind. It looks at the stop token between pieces.
void write_all(const os::Descriptor& file, std::string_view bytes, const std::string& operation,
               const WaitLimits& limits) {
  os::Descriptor copy(os::checked(::fcntl(file.number(), F_DUPFD_CLOEXEC, 0), operation));
  const Connection output = one_way(std::move(copy), os::Direction::write);
  while (!bytes.empty()) {
    throw_if_stopped(limits.stop);
    std::size_t count = 0;
    try {
      count = output->try_write(bytes.substr(0, file_piece_size));
    } catch (const std::system_error& error) {
      throw std::system_error(error.code(), operation);
    }
    bytes.remove_prefix(count);
    const bool stalled =
        count == 0 && !block_until_ready(output->number(), POLLOUT, limits.stop, wait_for_progress);
    if (stalled && loop_is_ending(limits)) give_up(*limits.patience, operation);
  }
}

/// The owner, the permissions, and the extended attributes, which hold access control lists.
void copy_attributes(const os::Descriptor& from, const os::Descriptor& to,
                     const std::string& operation) {
  const struct stat old = status_of(from, operation);
  const struct stat fresh = status_of(to, operation);
  if (old.st_uid != fresh.st_uid || old.st_gid != fresh.st_gid) {
    os::checked(::fchown(to.number(), old.st_uid, old.st_gid), operation + " and keep its owner");
  }
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t end = ::flistxattr(from.number(), names.data(), names.size());
  for (const char* name = names.data(); name < names.data() + end; name += std::strlen(name) + 1) {
    // Those of the security modules describe the old content, and the system sets them itself.
    if (std::string_view(name).starts_with("security.")) continue;
    const ssize_t size = ::fgetxattr(from.number(), name, value.data(), value.size());
    if (size >= 0) os::checked(::fsetxattr(to.number(), name, value.data(), size, 0), operation);
  }
  os::checked(::fchmod(to.number(), old.st_mode & ALLPERMS), operation);
}

/// A file in /proc or /sys is one of the kernel's settings, and takes its bytes as a device does.
bool holds_content(const os::Descriptor& file, const std::string& operation) {
  constexpr std::array settings{PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC,
                                CGROUP2_SUPER_MAGIC};
  struct statfs system{};
  os::checked(::fstatfs(file.number(), &system), operation);
  return S_ISREG(status_of(file, operation).st_mode) &&
         std::ranges::count(settings, system.f_type) == 0;
}

/// As a container's /etc/hosts is. No other file can take its name.
bool is_mounted(const os::Descriptor& file) {
  struct statx status{};
  ::statx(file.number(), "", AT_EMPTY_PATH, 0, &status);
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

/// What needs new room is written first, so that a full disk leaves the old content.
void overwrite(const os::Descriptor& file, std::string_view bytes, const std::string& operation) {
  const auto size = static_cast<off_t>(bytes.size());
  const off_t overlap = std::min(size, status_of(file, operation).st_size);
  try {
    ::lseek(file.number(), overlap, SEEK_SET);
    write_to_disk(file, bytes.substr(overlap), operation);
  } catch (const std::system_error&) {
    os::checked(::ftruncate(file.number(), overlap), operation);
    throw;
  }
  ::lseek(file.number(), 0, SEEK_SET);
  write_to_disk(file, bytes.substr(0, overlap), operation);
  os::checked(::ftruncate(file.number(), size), operation);
  os::checked(::fsync(file.number()), operation);
}

/// Writes a draft beside the target, and renames it. `old` is empty if there is no file yet.
void replace(const fs::path& target, const os::Descriptor& old, std::string_view bytes,
             const std::string& operation, const std::stop_token& stop) {
  const fs::path draft = folder_of(target) / fmt::format(".fibloop-{:x}", std::random_device()());
  const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  const os::Descriptor file(
      os::checked(::open(draft.c_str(), flags, old ? 0600 : 0666),
                  old ? operation + ", by way of a new file in its folder" : operation));
  const os::ScopeExit remove_draft([&] { ::unlink(draft.c_str()); });
  write_all(file, bytes, operation, {stop});
  if (old) copy_attributes(old, file, operation);
  os::checked(::fsync(file.number()), operation);

  throw_if_stopped(stop);  // The last moment at which stopping leaves no trace.
  os::checked(::rename(draft.c_str(), target.c_str()), operation);
  // The new name is a change to the folder, which a power cut could still undo.
  const os::Descriptor folder(::open(folder_of(target).c_str(), O_RDONLY | O_CLOEXEC));
  if (folder && ::fsync(folder.number()) < 0 && errno != EINVAL) {
    os::throw_errno(operation + " to the disk, after replacing it");
  }
}

}  // namespace

std::optional<FileId> find_pipe(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) < 0) return std::nullopt;  // Then `open` says why.
  const bool is_pipe =
      S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) || S_ISSOCK(status.st_mode);
  return is_pipe ? std::optional(FileId(status.st_dev, status.st_ino)) : std::nullopt;
}

std::size_t read_cached(const os::Descriptor& file, std::span<char> buffer, off_t offset) {
  const iovec piece{buffer.data(), buffer.size()};
  return std::max<ssize_t>(::preadv2(file.number(), &piece, 1, offset, RWF_NOWAIT), 0);
}

std::string read_from_disk(const os::Descriptor& file, std::size_t most, off_t offset,
                           const std::string& operation) {
  std::string bytes(most, '\0');
  const iovec piece{bytes.data(), bytes.size()};
  const ssize_t count = TEMP_FAILURE_RETRY(::preadv2(file.number(), &piece, 1, offset, 0));
  bytes.resize(os::checked(count, operation));
  return bytes;
}

void write_to_disk(const os::Descriptor& file, std::string_view bytes,
                   const std::string& operation) {
  while (!bytes.empty()) {
    bytes.remove_prefix(os::checked(os::write_without_signals(file.number(), bytes), operation));
  }
}

os::Descriptor open_blocking(const fs::path& path, FileMode mode, const WaitLimits& limits) {
  const std::string operation = operation_on("open", path);
  const fs::path target = follow_links(path);
  if (is_descriptor_link(target)) return open_descriptor_link(target, mode, operation);
  if (mode != FileMode::read) {
    const int flags = O_CREAT | (mode == FileMode::append ? O_APPEND : O_TRUNC);
    os::Descriptor file = open_for_writing(path, flags, operation, limits);
    if (!file) os::throw_errno(operation);
    return file;
  }
  os::Descriptor file(os::checked(::open(path.c_str(), O_RDONLY | never_block), operation));
  if (S_ISDIR(status_of(file, operation).st_mode)) {
    throw std::system_error(std::make_error_code(std::errc::is_a_directory), operation);
  }
  return file;
}

std::string read_blocking(const fs::path& path, std::size_t max_size, const std::stop_token& stop) {
  const std::string operation = operation_on("read", path);
  const os::Descriptor file(os::checked(::open(path.c_str(), O_RDONLY | never_block), operation));
  const auto too_large = [&] {
    return std::length_error(fmt::format("{}: it has more than {} bytes", operation, max_size));
  };

  // The size is only a hint: the file may be growing, and those in /proc and /sys make theirs up.
  const struct stat status = status_of(file, operation);
  const std::size_t hint = std::min<std::size_t>(status.st_size, max_size);
  char beyond = 0;
  if (hint == max_size && ::pread(file.number(), &beyond, 1, static_cast<off_t>(hint)) == 1) {
    throw too_large();
  }
  // A named pipe that has no writer yet would read as empty. One that is open already has had it.
  if (S_ISFIFO(status.st_mode) && !is_descriptor_link(follow_links(path)))
    block_until_ready(file.number(), POLLIN, stop);

  std::string bytes(hint + 1, '\0');
  std::size_t size = 0;
  while (true) {
    throw_if_stopped(stop);
    if (size == bytes.size()) bytes.resize(size + std::min(size + 4096, max_size - size) + 1);
    const std::size_t room = std::min(bytes.size() - size, file_piece_size);
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.number(), &bytes[size], room));
    if (count == 0) break;
    if (count < 0 && errno == EAGAIN) {
      block_until_ready(file.number(), POLLIN, stop);
    } else {
      size += os::checked(count, operation);
    }
    if (size > max_size) throw too_large();
  }
  bytes.resize(size);
  return bytes;
}

void write_blocking(const fs::path& path, std::string_view bytes, FileMode mode,
                    const WaitLimits& limits) {
  const bool appends = mode == FileMode::append;
  const std::string operation = operation_on(appends ? "append to" : "write", path);
  if (limits.patience != nullptr && limits.patience->spent) give_up(*limits.patience, operation);
  const fs::path target = follow_links(path);
  if (is_descriptor_link(target)) {
    // Whoever reads our standard output may take as long as they like, as `less` does.
    const os::Descriptor stream = open_descriptor_link(target, mode, operation);
    return write_all(stream, bytes, operation, {limits.stop});
  }

  // A file that is to be replaced is opened too. That refuses what an ordinary write would, such as
  // a read-only file.
  const os::Descriptor file =
      open_for_writing(path, appends ? O_CREAT | O_APPEND : 0, operation, limits);
  if (!file && (appends || errno != ENOENT)) os::throw_errno(operation);
  if (file && !holds_content(file, operation)) {
    write_all(file, bytes, operation, limits);
  } else if (appends) {
    write_to_disk(file, bytes, operation);  // In one call, which no other writer can come between.
  } else if (file && is_mounted(file)) {
    throw_if_stopped(limits.stop);
    overwrite(file, bytes, operation);
  } else {
    replace(target, file, bytes, operation, limits.stop);
  }
}

}  // namespace fibloop::detail
