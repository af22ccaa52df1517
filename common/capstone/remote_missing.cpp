// Stands in for the remote workers in a build without fibloop::redis.

#include <capstone/remote.hpp>

namespace capstone {
namespace {

[[noreturn]] void refuse_redis() {
  throw std::invalid_argument(
      "this build has no Redis client; install libhiredis-dev, libc-ares-dev and libssl-dev, and "
      "run make again");
}

}  // namespace

std::unique_ptr<Workers> make_remote_workers(const std::string& /*url*/) { refuse_redis(); }

void work_remotely(const WorkerOptions& /*options*/) { refuse_redis(); }

}  // namespace capstone
