#include <fibloop/sql/times.hpp>

#include <stdexcept>

#include <fmt/format.h>

namespace fibloop::sql::detail {
namespace {

namespace chrono = std::chrono;

constexpr chrono::sys_days first_day = chrono::year(1) / 1 / 1;
constexpr chrono::sys_days last_day = chrono::year(9999) / 12 / 31;

[[noreturn]] void refuse_date() {
  throw std::invalid_argument("a date must exist, and lie in the years 1 to 9999");
}

[[noreturn]] void refuse_text() {
  throw TypeError("the value is not a date or a time of the form 2024-02-29 23:59:58");
}

/// Takes the mark off the front of the text, if it is there.
bool take(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

int take_digits(std::string_view& text, int count) {
  int number = 0;
  for (; count > 0; --count, text.remove_prefix(1)) {
    if (!starts_with_digit(text)) refuse_text();
    number = 10 * number + (text[0] - '0');
  }
  return number;
}

/// Takes "05", "05:30" or "23:59:58.125", which is the form of a time of day and of an offset.
chrono::microseconds take_clock(std::string_view& text) {
  chrono::microseconds time = chrono::hours(take_digits(text, 2));
  if (take(text, ':')) time += chrono::minutes(take_digits(text, 2));
  if (take(text, ':')) time += chrono::seconds(take_digits(text, 2));
  if (!take(text, '.')) return time;
  for (int unit = 100'000; unit > 0 && starts_with_digit(text); unit /= 10) {
    time += chrono::microseconds(unit * take_digits(text, 1));
  }
  return time;
}

}  // namespace

std::string write_date(chrono::year_month_day date) {
  if (!date.ok() || date < first_day || date > last_day) refuse_date();
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

std::string write_time(chrono::sys_days day, chrono::microseconds time_of_day) {
  if (day < first_day || day > last_day) refuse_date();
  const chrono::hh_mm_ss clock(time_of_day);
  return fmt::format("{} {:02}:{:02}:{:02}.{:06}{}", write_date(day), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count(),
                     utc_suffix);
}

Time read_time(std::string_view text) {
  const int year = take_digits(text, 4);
  const int month = take(text, '-') ? take_digits(text, 2) : 0;
  const int day = take(text, '-') ? take_digits(text, 2) : 0;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  if (!date.ok()) refuse_text();

  Time time = chrono::sys_days(date);
  if (take(text, ' ')) time += take_clock(text);
  if (take(text, '+')) time -= take_clock(text);
  if (take(text, '-')) time += take_clock(text);
  if (!text.empty()) refuse_text();
  return time;
}

}  // namespace fibloop::sql::detail
