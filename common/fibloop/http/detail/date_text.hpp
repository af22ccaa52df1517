// A time as HTTP writes it: "Sun, 06 Nov 1994 08:49:37 GMT".
#pragma once

#include <array>
#include <ctime>
#include <string_view>
#include <utility>

#include <fmt/chrono.h>

namespace fibloop::http::detail {

/// It keeps its last text, since formatting is slow and the same second is often asked for again.
class DateText {
 public:
  /// The view lasts until the next call.
  std::string_view of(std::time_t time) {
    if (std::exchange(time_, time) != time) {
      fmt::format_to_n(text_.data(), text_.size(), "{:%a, %d %b %Y %T} GMT", fmt::gmtime(time));
    }
    return {text_.data(), text_.size()};
  }

 private:
  std::time_t time_ = -1;
  std::array<char, std::string_view("Sun, 06 Nov 1994 08:49:37 GMT").size()> text_{};
};

}  // namespace fibloop::http::detail
