// For doctor.sh: succeeds if Boost.Context switches to a fiber and back.

#include <boost/context/fiber.hpp>

#include <utility>

#include <boost/version.hpp>

static_assert(BOOST_VERSION >= 107400, "Boost is older than 1.74");

int main() {
  using boost::context::fiber;
  bool ran = false;
  fiber([&](fiber&& caller) {
    ran = true;
    return std::move(caller);
  }).resume();
  return ran ? 0 : 1;
}
