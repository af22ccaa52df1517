#include <fibloop/http/detail/confined_folder.hpp>

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>

namespace fibloop::http::detail {
namespace {

/// With the others, such as NFS and FUSE, opening even a cached name may wait for a server.
constexpr std::array<std::uint32_t, 6> local_file_systems{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                                          BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                                          TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};

os::Descriptor open_at(int folder, const char* name, std::uint64_t flags, std::uint64_t resolve) {
  const open_how how{.flags = flags | O_CLOEXEC, .mode = 0, .resolve = resolve};
  return os::Descriptor(static_cast<int>(::syscall(SYS_openat2, folder, name, &how, sizeof how)));
}

FoundFile not_found(int error) { return {.error = {error, std::generic_category()}}; }

FoundFile open_beneath(const os::Descriptor& folder, const std::string& name,
                       std::uint64_t resolve) {
  // Without O_NONBLOCK, a named pipe would keep us waiting for a writer.
  os::Descriptor file = open_at(folder.number(), name.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY,
                                resolve | RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS);
  struct stat status{};
  if (!file || ::fstat(file.number(), &status) < 0) return not_found(errno);
  if (!S_ISREG(status.st_mode)) return not_found(S_ISDIR(status.st_mode) ? EISDIR : ENOENT);
  return {.file = std::move(file), .status = status};
}

}  // namespace

ConfinedFolder::ConfinedFolder(const std::filesystem::path& folder) {
  if (folder.empty() || folder.native().find('\0') != std::string::npos) {
    throw std::invalid_argument(fmt::format("{:?} is no folder's name", folder.native()));
  }
  path_ = absolute(folder);
  const std::string operation = "serve the folder " + path_;
  const os::Descriptor opened = open_at(AT_FDCWD, path_.c_str(), O_PATH | O_DIRECTORY, 0);
  if (!opened && (errno == ENOSYS || errno == EPERM)) {
    os::throw_errno(operation + " with openat2, which a sandbox may forbid and Linux has from 5.6");
  }
  if (!opened) os::throw_errno(operation);
  struct statfs system{};
  os::checked(::fstatfs(opened.number(), &system), operation);
  is_local_ = std::ranges::count(local_file_systems, static_cast<std::uint32_t>(system.f_type)) > 0;
}

std::optional<FoundFile> ConfinedFolder::find_cached(std::string_view name) const {
  if (!is_local_) return std::nullopt;
  FoundFile found = find(name, RESOLVE_CACHED | RESOLVE_NO_XDEV);
  // Any other error may be due to those two flags, of which the first is from Linux 5.12.
  if (found.error && found.error != std::errc::no_such_file_or_directory) return std::nullopt;
  return found;
}

FoundFile ConfinedFolder::find(std::string_view name, std::uint64_t resolve) const {
  const os::Descriptor folder =
      open_at(AT_FDCWD, path_.c_str(), O_PATH | O_DIRECTORY, resolve & RESOLVE_CACHED);
  if (!folder) return not_found(errno);

  std::string path(name);
  if (!path.empty() && !path.ends_with('/')) {
    FoundFile found = open_beneath(folder, path, resolve);
    if (found.error != std::errc::is_a_directory) return found;
    path += '/';
  }
  FoundFile index = open_beneath(folder, path + "index.html", resolve);
  index.is_index = true;
  return index;
}

}  // namespace fibloop::http::detail
