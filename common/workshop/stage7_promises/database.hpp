// A make-believe database: a query takes a while, and its answer is the request that it was given.
#pragma once

#include "await.hpp"

inline Promise<> sleep(Duration delay) {
  const Deferred<> deferred;
  Loop::current().after(delay, [deferred] { deferred.resolve(); });
  return deferred.promise();
}

/// Starts a query for every request, and only then waits for them.
inline std::vector<Request> look_up(std::vector<Request> requests, Duration delay) {
  if (delay == 0s) return requests;
  std::vector<Promise<Request>> queries;
  queries.reserve(requests.size());
  for (const Request& request : requests) {
    queries.push_back(sleep(delay).then([request](std::monostate) { return request; }));
  }
  return await(all(std::move(queries)));
}
