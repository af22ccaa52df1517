// The line protocol's parser must agree with a plain reading of docs/protocol.md, however the bytes
// are split.

#include <cstdint>
#include <random>
#include <sstream>

#include <service/request_parser.hpp>

#include "require.hpp"

namespace {
using service::Fault;
using service::Request;

constexpr int refused = -1;

std::vector<Request> parse(std::string_view bytes, std::size_t largest_piece) {
  std::minstd_rand random(bytes.size());
  service::RequestParser parser;
  std::vector<Request> requests;
  while (!parser.finished()) {
    const std::string_view piece = bytes.substr(0, 1 + random() % largest_piece);
    bytes.remove_prefix(piece.size());
    for (const Request& request : parser.feed(piece)) requests.push_back(request);
  }
  return requests;
}

/// Each line's n, or `refused`.
std::vector<int> read_plainly(const std::string& text) {
  std::vector<int> numbers;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const bool too_long = line.size() - (line.ends_with('\r') ? 1 : 0) > 1024;
    line.erase(line.find_last_not_of(" \t\r") + 1).erase(0, line.find_first_not_of(" \t\r"));
    if (line.empty() && !too_long) continue;
    if (line.starts_with('+')) line.erase(0, 1);
    const bool is_number = !line.empty() && line.find_first_not_of("0123456789") == line.npos;
    const double n = std::strtod(line.c_str(), nullptr);
    numbers.push_back(is_number && !too_long && n <= 45 ? int(n) : refused);
  }
  return numbers;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  const std::vector<Request> requests = parse(text, SIZE_MAX);
  for (const std::size_t largest_piece : {1, 7, 1500}) {
    require(parse(text, largest_piece) == requests, "any split gives the same requests");
  }

  std::vector<int> numbers;
  numbers.reserve(requests.size());
  for (const Request& request : requests) {
    numbers.push_back(request.fault == Fault::none ? request.n : refused);
  }
  require(numbers == read_plainly(text), "each line means what the protocol says");
  return 0;
}
