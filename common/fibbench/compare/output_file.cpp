#include <fibbench/compare/output_file.hpp>

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include <fmt/format.h>

namespace bench {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

OutputFile::OutputFile(const std::filesystem::path& path) : path_(path), draft_(path) {
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) cannot_write(path, errno);
  if (is_directory(path) || !path.has_filename()) cannot_write(path, EISDIR);
  if (exists(path) && !is_regular_file(path)) return;

  path_ = weakly_canonical(absolute(path));
  draft_ = fmt::format("{}.{}.draft", path_.string(), ::getpid());
  if (!std::ofstream(draft_)) cannot_write(path, errno);
  remove(draft_);
}

void OutputFile::write(std::string_view text) const {
  std::ofstream file(draft_);
  file << text;
  file.close();
  if (!file) {
    const int cause = errno;
    if (draft_ != path_) remove(draft_);
    cannot_write(path_, cause);
  }
  if (draft_ != path_) rename(draft_, path_);
}

}  // namespace bench
