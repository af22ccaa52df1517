#include <fibloop/loop/backend.hpp>

#include <array>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace fibloop {
namespace {

struct Maker {
  std::string_view name;
  std::unique_ptr<Backend> (*make)();
};

constexpr std::array makers{
    Maker{"epoll", detail::make_epoll_backend},
    Maker{"select", detail::make_select_backend},
#ifdef FIBLOOP_HAS_LIBUV
    Maker{"libuv", detail::make_libuv_backend},
#endif
};

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  names.reserve(makers.size());
  for (const Maker& maker : makers) names.emplace_back(maker.name);
  return names;
}

std::unique_ptr<Backend> make_backend(std::string_view name) {
  for (const Maker& maker : makers) {
    if (name == maker.name || name == "auto") return maker.make();
  }
  throw std::invalid_argument(
      fmt::format("this build has no backend {:?}{}; choose auto, {}", name,
                  name == "libuv" ? " (install libuv1-dev and build again)" : "",
                  fmt::join(backend_names(), ", ")));
}

}  // namespace fibloop
