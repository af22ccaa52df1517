#include <fibloop/http/detail/preconditions.hpp>

#include <charconv>
#include <limits>

#include <fmt/compile.h>
#include <fmt/format.h>

#include <fibloop/http/message.hpp>

namespace fibloop::http::detail {
namespace {

/// Nothing if the field is missing, or has no date in any of the three forms that HTTP allows.
std::optional<std::time_t> date_in(const Headers& headers, std::string_view name) {
  const std::optional<std::string_view> value = headers.get(name);
  if (!value) return std::nullopt;
  const std::string text(*value);
  for (const char* form : {"%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %d %T %Y"}) {
    std::tm time{};
    const char* const end = ::strptime(text.c_str(), form, &time);
    if (end != nullptr && *end == '\0') return ::timegm(&time);
  }
  return std::nullopt;
}

bool lists_etag(const Headers& request, std::string_view name, std::string_view etag) {
  return request.lists(name, etag) || request.lists(name, "*");
}

/// A client that resumes a download says in If-Range which version its first part is from.
bool is_same_version(const Headers& request, const Validators& file) {
  const std::optional<std::string_view> version = request.get("If-Range");
  return !version || *version == file.etag || date_in(request, "If-Range") == file.modified;
}

/// One that is too large to hold is beyond every file's end.
std::optional<std::uint64_t> position_in(std::string_view digits) {
  std::uint64_t number = std::numeric_limits<std::uint64_t>::max();
  const bool all_digits = std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end();
  return all_digits && !digits.empty() ? std::optional(number) : std::nullopt;
}

/// "500-999", "500-" or, for the last 500 bytes, "-500". Its size is 0 if it misses the file.
std::optional<ByteRange> parse_range(std::string_view text, std::uint64_t size) {
  const std::size_t dash = text.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> first = position_in(text.substr(0, dash));
  const std::optional<std::uint64_t> last = position_in(text.substr(dash + 1));

  if (dash == 0) {
    if (!last || size == 0) return std::nullopt;
    const std::uint64_t count = std::min(*last, size);
    return ByteRange{size - count, count};
  }
  const bool to_the_end = dash + 1 == text.size();
  if (!first || !(to_the_end || last >= first)) return std::nullopt;
  if (*first >= size) return ByteRange{};
  return ByteRange{*first, std::min(last.value_or(size), size - 1) - *first + 1};
}

}  // namespace

// A program can set the time of modification, and reproducible builds do. Only the kernel sets that
// of the last change.
Validators::Validators(const struct stat& file)
    : etag(fmt::format(FMT_COMPILE("\"{:x}-{:x}.{:x}-{:x}\""), file.st_ino, file.st_ctim.tv_sec,
                       file.st_ctim.tv_nsec, file.st_size)),
      modified(std::clamp<std::time_t>(file.st_ctime, 0, std::time(nullptr))) {}

// An entity tag is exact where a date is only good to a second, so it goes first.
Copy check_preconditions(const Headers& request, const Validators& file) {
  const bool has_changed =
      request.get("If-Match")
          ? !lists_etag(request, "If-Match", file.etag)
          : date_in(request, "If-Unmodified-Since").value_or(file.modified) < file.modified;
  if (has_changed) throw Refusal(412, "the file has changed");

  // A proxy that compresses a response marks its tag as weak, with "W/".
  const bool still_good = request.get("If-None-Match")
                              ? lists_etag(request, "If-None-Match", file.etag) ||
                                    request.lists("If-None-Match", "W/" + file.etag)
                              : date_in(request, "If-Modified-Since") >= file.modified;
  return still_good ? Copy::still_good : Copy::none_or_stale;
}

std::optional<ByteRange> wanted_range(const Headers& request, const Validators& file,
                                      std::uint64_t size) {
  constexpr std::string_view unit = "bytes=";
  const std::string_view text = request.get("Range").value_or("");
  if (!same_ignoring_case(text.substr(0, unit.size()), unit)) return std::nullopt;
  if (!is_same_version(request, file)) return std::nullopt;

  const std::optional<ByteRange> range = parse_range(text.substr(unit.size()), size);
  if (range && range->size == 0) {
    throw Refusal(416, "the range is beyond the end of the file",
                  {{"Content-Range", fmt::format("bytes */{}", size)}});
  }
  return range;
}

}  // namespace fibloop::http::detail
