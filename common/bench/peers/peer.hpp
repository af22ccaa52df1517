// What the C++ peers share. All but the floor parse and compute with the stages' own code, so that
// a difference between two servers is a difference in how they wait.
#pragma once

#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <thread>

#include <service/stage.hpp>
#include <service/startup.hpp>

/// All the replies to one read, for one write.
inline std::string replies_to(std::span<const Request> requests) {
  std::string replies;
  for (const Request& request : requests) replies += reply_to(request);
  return replies;
}

/// Whether a batch is worth sending to a pool. The threshold is the capstone's.
inline bool is_heavy(std::span<const Request> requests) {
  return std::ranges::any_of(requests, service::is_heavy);
}

/// Listens, and announces it. The connections that it accepts inherit TCP_NODELAY.
inline Socket start_listening(const Options& options) {
  Socket listener = service::listen_on(options, options.port);
  service::prepare_process(options);
  service::announce("listening", listener.local_address());
  return listener;
}

/// Serves one client to its end with blocking calls. Each request first sleeps for `wait`.
inline void serve_blocking(Socket client, Protocol protocol, std::chrono::milliseconds wait) try {
  for (RequestParser parser(protocol); !parser.finished();) {
    const std::vector<Request> requests = parser.feed(client.read());
    std::this_thread::sleep_for(wait * requests.size());
    for (std::string unsent = replies_to(requests); !unsent.empty();) {
      unsent.erase(0, client.write(unsent));
    }
  }
} catch (const std::exception& failure) {
  report_failure(failure);
}
