// The addresses of the hosts that a client has asked for in the last minute.
#pragma once

#include <map>

#include <fibloop/async/semaphore.hpp>
#include <fibloop/dns/dns.hpp>

namespace fibloop::http::detail {

class AddressCache {
 public:
  explicit AddressCache(dns::Options options) : options_(std::move(options)) {}

  /// The host's addresses, in the order to try them. Callers that ask at the same time share one
  /// look-up, and its failure. The cache must outlive the promise.
  Promise<std::vector<os::Address>> find(std::string host, std::uint16_t port);

  /// This address took a connection, so the ones before it go to the back.
  void put_first(const std::string& host, const os::Address& address);
  void put_last(const std::string& host, const os::Address& address);

 private:
  struct Entry {
    Mutex looking_up;
    std::vector<std::string> addresses;  // Without a port.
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
