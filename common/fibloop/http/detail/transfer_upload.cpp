#include <fibloop/http/detail/transfer_upload.hpp>

#include <limits>

#include <fmt/format.h>

#include <fibloop/async/coroutine.hpp>

namespace fibloop::http::detail {
namespace {

struct CountedSource {
  BodySource read;
  std::uint64_t length;
  std::uint64_t given = 0;
  bool ended = false;
};

[[noreturn]] void refuse_length(std::uint64_t given, std::uint64_t length) {
  throw ClientError(fmt::format("the request's body is {} than its length of {} bytes",
                                given > length ? "longer" : "shorter", length));
}

// The last piece waits until the source has said that it is the last. Otherwise the server would
// get a complete request with the start of a body that is too long.
Promise<std::string> next_counted_piece(std::shared_ptr<CountedSource> source) {
  std::string piece;
  while (!source->ended) {
    std::string next = co_await source->read();
    source->given += next.size();
    source->ended = next.empty();
    if (source->ended ? source->given < source->length : source->given > source->length) {
      refuse_length(source->given, source->length);
    }
    if (!source->ended) piece = std::move(next);
    if (source->given < source->length) break;
  }
  co_return piece;
}

}  // namespace

std::shared_ptr<WaitGroup> count_reads(ClientRequest& request) {
  auto reads = std::make_shared<WaitGroup>();
  request.read = [read = std::move(request.read), reads]() mutable {
    Promise<std::string> piece = read().finally([reads] { reads->done(); });
    reads->add();
    return piece;
  };
  return reads;
}

void hold_to_its_length(ClientRequest& request) {
  if (!request.length) return;
  const std::uint64_t length = *request.length;
  if (length > std::numeric_limits<std::int64_t>::max()) {
    throw ClientError(fmt::format("{} cannot be the length of a body", length));
  }
  if (request.read) {
    const auto source =
        std::make_shared<CountedSource>(CountedSource{std::move(request.read), length});
    request.read = [source] { return next_counted_piece(source); };
  } else if (request.body.size() != length) {
    refuse_length(request.body.size(), length);
  }
}

}  // namespace fibloop::http::detail
