// A make-believe database: a query takes a while, and its answer is the request that it was given.
#pragma once

#include "timeout.hpp"

inline Cancellable<> sleep(Duration delay) {
  const Deferred<> deferred;
  const TimerId timer = Loop::current().after(delay, [deferred] { deferred.resolve(); });
  const auto stop = [deferred, timer] {
    Loop::current().cancel(timer);
    deferred.reject(std::make_exception_ptr(Cancelled()));
  };
  return {deferred.promise(), stop};
}

/// Starts a query for every request, and only then waits for them.
inline std::vector<Request> look_up(std::vector<Request> requests, Duration delay) {
  if (delay == 0s) return requests;
  std::vector<Cancellable<>> sleeps;
  std::vector<Promise<Request>> queries;
  for (const Request& request : requests) {
    sleeps.push_back(sleep(delay));
    queries.push_back(sleeps.back().then([request](std::monostate) { return request; }));
  }
  const auto stop = [&] {
    for (const Cancellable<>& wait : sleeps) wait.cancel();
  };
  return await(Cancellable(all(std::move(queries)), stop));
}
