// Workers on other machines, reached through Redis; see docs/remote-workers.md.
// Both functions throw std::invalid_argument for a bad URL, or in a build without hiredis.
#pragma once

#include <capstone/calculator.hpp>

namespace capstone {

/// The server's side: it queues jobs, and collects their results.
std::unique_ptr<Workers> make_remote_workers(const std::string& url);

struct WorkerOptions {
  std::string url;
  int threads;
  int max_n;
  fibloop::Delay grace;
};

/// The worker's side. It takes jobs until SIGTERM, and has the grace period for those in hand.
void work_remotely(const WorkerOptions& options);

}  // namespace capstone
