// Stands in for web.cpp in a build that lacks its libraries.

#include <capstone/web.hpp>

namespace capstone {

fibloop::Function<fibloop::Promise<>()> serve_web(fibloop::Listener /*listener*/,
                                                  Calculator& /*calculator*/,
                                                  const ServerOptions& /*options*/) {
  throw std::runtime_error(
      "this build has no --http: install libwslay-dev and libssl-dev (`make deps-all` does), and "
      "build again");
}

}  // namespace capstone
