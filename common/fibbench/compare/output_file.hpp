// A file that a long run will write when it ends.
#pragma once

#include <filesystem>
#include <string_view>

namespace bench {

/// What the file holds now stays until the new text is complete.
class OutputFile {
 public:
  /// Throws std::system_error at once if the file could not be written later.
  explicit OutputFile(const std::filesystem::path& path);

  void write(std::string_view text) const;

  /// Absolute, with symbolic links followed.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;  // Written first; for a device or a pipe, the path itself.
};

}  // namespace bench
