#include <service/request.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <fibloop/trace/trace.hpp>
#include <service/fibonacci.hpp>
#include <service/narration.hpp>

namespace service {
namespace {

bool is_blank(char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

bool is_digits(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char byte) { return byte >= '0' && byte <= '9'; });
}

bool is_fraction(std::string_view text) {
  const auto point = text.find('.');
  return point != std::string_view::npos && (point == 0 || is_digits(text.substr(0, point))) &&
         is_digits(text.substr(point + 1));
}

std::string cause_of(const Request& request) {
  switch (request.fault) {
    case Fault::negative:
      return "n must not be negative";
    case Fault::fraction:
      return "n must be a whole number, with no decimal point";
    case Fault::too_large:
      return fmt::format("n must be at most {}", request.n);
    case Fault::too_long:
      return fmt::format("the line is longer than {} bytes", max_line_size);
    default:
      return "not a number: send decimal digits, such as 30";
  }
}

}  // namespace

std::optional<Request> parse_request(std::string_view line, int max_n) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > max_line_size) return Request{.fault = Fault::too_long};

  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  if (line.empty()) return std::nullopt;

  const bool negative = line.starts_with('-');
  if (negative || line.starts_with('+')) line.remove_prefix(1);
  if (!is_digits(line)) {
    return Request{.fault = is_fraction(line) ? Fault::fraction : Fault::not_a_number};
  }
  if (negative) return Request{.fault = Fault::negative};

  int n = 0;
  for (const char digit : line) {
    n = n * 10 + (digit - '0');
    if (n > max_n) return Request{.n = max_n, .fault = Fault::too_large};
  }
  return Request{.n = n};
}

std::string reply_to(const Request& request) {
  const TracedJob job(request.n);
  fmt::memory_buffer reply;
  append_reply(request, reply);
  return {reply.data(), reply.size()};
}

std::optional<std::string> reply_unless(const Request& request,
                                        const std::function<bool()>& should_stop) {
  if (request.fault != Fault::none) return reply_to(request);
  const TracedJob job(request.n);
  bool stopped = false;
  const std::uint64_t number =
      fibonacci_unless(request.n, [&] { return stopped = stopped || should_stop(); });
  if (!stopped) return fmt::format("{}\n", number);
  job.gives_up();
  return std::nullopt;
}

void append_reply(const Request& request, fmt::memory_buffer& replies) {
  if (request.fault == Fault::none) {
    fibloop::trace::note("computes fibonacci({})", request.n);
    const fmt::format_int number(fibonacci(request.n));
    for (const char digit : std::string_view(number.data(), number.size()))
      replies.push_back(digit);
  } else {
    replies.append("error: " + cause_of(request));
  }
  replies.push_back('\n');
}

}  // namespace service
