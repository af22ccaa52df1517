// Dates and times as both servers write them: "2024-02-29", "2024-02-29 23:59:58.123456+00".
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <fibloop/sql/errors.hpp>

namespace fibloop::sql::detail {

/// Both servers count in microseconds.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

/// What ends the text of a time point.
inline constexpr std::string_view utc_suffix = "+00";

/// MySQL neither takes nor gives an offset, and turns a TIMESTAMP into the session's zone and back.
inline constexpr const char* needs_utc =
    "on MySQL, time points need a session in UTC: put \"SET time_zone = '+00:00'\" in "
    "Options::on_connect";

/// Both throw std::invalid_argument outside the years 1 to 9999.
std::string write_date(std::chrono::year_month_day date);
std::string write_time(std::chrono::sys_days day, std::chrono::microseconds time_of_day);

template <typename Unit>
std::string write_time(std::chrono::sys_time<Unit> time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  return write_time(day, std::chrono::floor<std::chrono::microseconds>(time - day));
}

/// A time with no offset is in UTC, and a date is its first moment. Throws TypeError.
Time read_time(std::string_view text);

template <typename Unit>
std::chrono::sys_time<Unit> exactly(Time time) {
  using Seconds = std::chrono::duration<double>;
  if (abs(Seconds(time.time_since_epoch())) < Seconds(Unit::max())) {
    const auto converted = std::chrono::time_point_cast<Unit>(time);
    if (converted == time) return converted;
  }
  throw TypeError("this type cannot hold the time exactly: read it in microseconds, and round it");
}

}  // namespace fibloop::sql::detail
