// Stands in for web.cpp in a build that lacks its libraries.

#include <capstone/web.hpp>

namespace capstone {

std::unique_ptr<Frontend> serve_web(fibloop::Listener /*listener*/, Calculator& /*calculator*/,
                                    const FrontendOptions& /*options*/) {
  throw std::runtime_error(
      "this build has no --http: install libssl-dev (`make deps-all` does), and build again");
}

}  // namespace capstone
