// A server on several loops, whose handler computes for as many steps as the path says.
// Usage: http_every_core_fibloop LOOPS

#include <csignal>

#include <fmt/format.h>

#include <bench/http/computation.hpp>
#include <fibloop/fibloop.hpp>
#include <fibloop/http/server.hpp>

namespace bench {
namespace {

using namespace fibloop;

void serve() {
  http::Server server([](http::Request& request) {
    return http::Response{.body = std::to_string(xorshift(std::stoll(request.path.substr(1))))};
  });
  const Promise<> interrupted = signalled(SIGINT);
  const os::Address address = server.listen("127.0.0.1:0");
  if (loop_index() == 0) fmt::print("listening on {}\n", address.to_string());
  std::fflush(stdout);
  await(interrupted);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give LOOPS");
  fibloop::run_on_every_core(bench::serve, {.loops = std::stoi(argv[1])});
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
