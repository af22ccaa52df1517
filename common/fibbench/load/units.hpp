// Figures as people read them: about three digits, and a unit.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace bench {

using Seconds = std::chrono::duration<double>;

/// Times are in seconds, rates in events a second, and a share of 1 is 100%.
enum class Unit : std::uint8_t { count, rate, seconds, bytes, share, ratio };

/// For example "10,000", "182,000/s", "35.2 ms", "4.61 KiB", "97%" and "2.01x".
std::string show(double value, Unit unit);

inline std::string show(Seconds time) { return show(time.count(), Unit::seconds); }

}  // namespace bench
