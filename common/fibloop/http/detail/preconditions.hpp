// Conditional requests and ranges (RFC 9110, sections 13 and 14): how a client asks only for what
// it does not have yet.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>

#include <fibloop/http/headers.hpp>

namespace fibloop::http::detail {

/// What tells one version of a file from the next.
struct Validators {
  explicit Validators(const struct stat& file);

  std::string etag;
  std::time_t modified;  ///< Never in the future.
};

/// The client's own copy of the file.
enum class Copy { none_or_stale, still_good };

/// For GET and HEAD. Throws a Refusal with 412 if the client wants only another version.
Copy check_preconditions(const Headers& request, const Validators& file);

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Nothing if the whole file is to be sent, as it also is for a malformed Range or for several.
/// Throws a Refusal with 416 for a range that the file has no part of.
std::optional<ByteRange> wanted_range(const Headers& request, const Validators& file,
                                      std::uint64_t size);

}  // namespace fibloop::http::detail
