// Opens files in a folder that no name and no symbolic link can lead out of. The kernel sees to
// that as it walks the path, so there is no moment between a check and the use of what was checked.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

#include <fibloop/os/descriptor.hpp>

namespace fibloop::http::detail {

/// A regular file, or the reason why there is none.
struct FoundFile {
  std::error_code error{};
  os::Descriptor file{};
  struct stat status{};
  bool is_index = false;  ///< The name was a folder's, and this is its index.html.
};

/// It keeps the folder's path and no descriptor, so a folder that a build or a deployment replaces
/// is served from then on.
class ConfinedFolder {
 public:
  /// Throws std::system_error if it cannot be opened.
  explicit ConfinedFolder(const std::filesystem::path& folder);

  /// May wait for the disk.
  FoundFile find(std::string_view name) const { return find(name, 0); }
  /// Never does, and gives nothing if the kernel does not have the answer in memory.
  std::optional<FoundFile> find_cached(std::string_view name) const;

 private:
  FoundFile find(std::string_view name, std::uint64_t resolve) const;

  std::string path_;
  bool is_local_ = false;
};

}  // namespace fibloop::http::detail
