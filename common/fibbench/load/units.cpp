#include <fibbench/load/units.hpp>

#include <cmath>

#include <fmt/format.h>

namespace bench {
namespace {

std::string with_commas(double value) {
  std::string digits = fmt::format("{:.0f}", value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string three_digits(double value) {
  if (value < 9.995) return fmt::format("{:.2f}", value);
  if (value < 99.95) return fmt::format("{:.1f}", value);
  const double step = std::pow(10, std::floor(std::log10(value)) - 2);
  return with_commas(std::round(value / step) * step);
}

}  // namespace

std::string show(double value, Unit unit) {
  switch (unit) {
    case Unit::rate:
      return three_digits(value) + "/s";
    case Unit::seconds:
      if (value < 999.5e-9) return with_commas(value * 1e9) + " ns";
      if (value < 999.5e-6) return three_digits(value * 1e6) + " µs";
      if (value < 999.5e-3) return three_digits(value * 1e3) + " ms";
      return three_digits(value) + " s";
    case Unit::bytes:
      return value < 1024 ? with_commas(value) + " B" : three_digits(value / 1024) + " KiB";
    case Unit::share:
      return fmt::format("{:.{}f}%", value * 100, value < 0.1 ? 1 : 0);
    case Unit::ratio:
      return (value < 0.0995 ? fmt::format("{:.3f}", value) : three_digits(value)) + "x";
    default:
      return with_commas(value);
  }
}

}  // namespace bench
