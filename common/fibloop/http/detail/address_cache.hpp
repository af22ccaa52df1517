// The addresses of the hosts that a client has asked for in the last minute.
#pragma once

#include <map>

#include <fibloop/async/semaphore.hpp>
#include <fibloop/dns/dns.hpp>

namespace fibloop::http::detail {

class AddressCache {
 public:
  explicit AddressCache(dns::Options options) : options_(std::move(options)) {}

  /// The host's numeric addresses, in the order to try them. Callers that ask at the same time
  /// share one look-up, and its failure. The cache must outlive the promise.
  Promise<std::vector<std::string>> find(std::string host);

  /// Moves addresses that took no connection to the back, so that the others are tried first.
  void put_last(const std::string& host, const std::vector<std::string>& failed);

 private:
  struct Entry {
    Mutex looking_up;
    std::vector<std::string> addresses;
    TimePoint expires = TimePoint::min();
    std::exception_ptr last_failure;
  };

  std::shared_ptr<Entry> entry_for(const std::string& host);
  void forget_expired();

  dns::Options options_;
  std::map<std::string, std::shared_ptr<Entry>> entries_;  // A caller of `find` holds its entry.
  TimePoint next_sweep_ = TimePoint::min();
};

}  // namespace fibloop::http::detail
