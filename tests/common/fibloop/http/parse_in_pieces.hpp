// Drives the request parser as a connection would, for its tests and its fuzzer.
#pragma once

#include <functional>

#include <fibloop/http/detail/parser.hpp>

namespace support {

/// Calls back with each whole request. Returns the status of a refusal, or 0 if there is none.
inline int parse_in_pieces(std::string_view bytes, std::size_t piece_size,
                           const std::function<void(const fibloop::http::Request&)>& take) {
  constexpr std::size_t max_head = 200;
  fibloop::http::detail::RequestParser parser(max_head);
  fibloop::http::Request request;
  std::string unread;
  bool in_body = false;
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      std::string_view input = unread.append(bytes.substr(at, piece_size));
      while (in_body || parser.read_head(input, request)) {
        parser.read_body(input, request.body);
        in_body = !parser.done();
        if (in_body) break;
        take(request);
        request.body.clear();
      }
      if (input.size() >= max_head) throw std::logic_error("unparsed input grows without bound");
      unread = std::string(input);
    }
  } catch (const fibloop::http::Refusal& refusal) {
    return refusal.status;
  }
  return 0;
}

}  // namespace support
