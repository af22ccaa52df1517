#include <fibloop/work/files.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include <fibloop/os/error.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop {
namespace {

/// Made at a loop's first file operation, and destroyed with that loop.
class FilePools final : private Resident {
 public:
  static FilePools& of_this_loop() {
    if (instance == nullptr) instance = std::make_unique<FilePools>().release();
    return *instance;
  }
  FilePools() { Loop::current().residents().push_back(*this); }

  ThreadPool readers{{.workers = 4}};
  ThreadPool writer{{.workers = 1}};  // So that the last write to a path is the one that stays.

 private:
  void evict() override { std::default_delete<FilePools>()(std::exchange(instance, nullptr)); }

  static inline constinit thread_local FilePools* instance = nullptr;
};

std::string read_blocking(const std::filesystem::path& path, std::size_t max_size) {
  const std::string operation = "read " + path.string();
  const os::Descriptor file(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), operation));
  struct stat status{};
  os::checked(::fstat(file.number(), &status), operation);
  const auto check_size = [&](std::size_t size) {
    if (size <= max_size) return;
    throw std::length_error(fmt::format("{}: it has more than {} bytes", operation, max_size));
  };
  check_size(status.st_size);

  // The size is only a hint: the file may be growing, or be one of /proc's, which claim to be
  // empty.
  std::string bytes(status.st_size + 1, '\0');
  for (std::size_t size = 0;;) {
    if (size == bytes.size()) bytes.resize(size + std::min(size + 4096, max_size - size) + 1);
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(file.number(), &bytes[size], bytes.size() - size));
    if (os::checked(count, operation) == 0) {
      bytes.resize(size);
      return bytes;
    }
    check_size(size += count);
  }
}

void write_blocking(const std::filesystem::path& path, std::string_view bytes) {
  const std::string operation = "write " + path.string();
  const auto write_all = [&](const os::Descriptor& file) {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::write(file.number(), bytes.data(), bytes.size()));
      bytes.remove_prefix(os::checked(count, operation));
    }
  };

  // Opening it first refuses what an ordinary write would, such as a read-only file.
  const os::Descriptor old(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!old && errno != ENOENT) os::throw_errno(operation);
  struct stat status{};
  if (old) os::checked(::fstat(old.number(), &status), operation);
  if (old && !S_ISREG(status.st_mode)) return write_all(old);  // A device cannot be replaced.

  std::filesystem::path target = path;  // `open` has refused a circle of links.
  while (is_symlink(target)) target = target.parent_path() / read_symlink(target);
  const auto draft = target.parent_path() / fmt::format(".fibloop-{:x}", std::random_device()());
  const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  const os::Descriptor file(
      os::checked(::open(draft.c_str(), flags, old ? 0600 : 0666), operation));
  const os::ScopeExit remove_draft([&] { ::unlink(draft.c_str()); });
  write_all(file);
  if (old) os::checked(::fchmod(file.number(), status.st_mode & ALLPERMS), operation);
  os::checked(::fsync(file.number()), operation);
  os::checked(::rename(draft.c_str(), target.c_str()), operation);
}

}  // namespace

Promise<std::string> read_file(std::filesystem::path path, std::size_t max_size) {
  return FilePools::of_this_loop().readers.submit(
      [path = std::move(path), max_size] { return read_blocking(path, max_size); });
}

Promise<> write_file(std::filesystem::path path, std::string bytes) {
  return FilePools::of_this_loop().writer.submit(
      [path = std::move(path), bytes = std::move(bytes)] { write_blocking(path, bytes); });
}

}  // namespace fibloop
