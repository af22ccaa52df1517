// HTTP clients that keep 16 requests for the short body going. client.go is the third.
#pragma once

#include <string>

#include <fibbench/load/units.hpp>

namespace bench {

/// It needs a loop and a fiber.
double fetch_with_fibloop(const std::string& url, Seconds length);

/// The floor that libcurl sets: handles that are set up once, no time limits, and no look at the
/// headers.
double fetch_with_libcurl(const std::string& url, Seconds length);

}  // namespace bench
