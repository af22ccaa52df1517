#include <fibloop/http/detail/client/address_cache.hpp>

#include <algorithm>

#include <fibloop/async/coroutine.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::chrono::minutes lifetime{1};

/// The hosts are numeric, so this does not block.
std::vector<os::Address> with_port(const std::vector<std::string>& hosts, std::uint16_t port) {
  std::vector<os::Address> addresses;
  addresses.reserve(hosts.size());
  for (const std::string& host : hosts) addresses.push_back(os::Address::resolve(host, port));
  return addresses;
}

}  // namespace

// The first caller looks the name up, and the others find the result when their turn comes. If the
// first is cancelled, the second takes over.
Promise<std::vector<os::Address>> AddressCache::find(std::string host, std::uint16_t port) {
  forget_expired();
  const std::shared_ptr<Entry> entry = entry_for(host);
  const std::exception_ptr earlier_failure = entry->last_failure;
  const Permit turn = co_await entry->looking_up.lock();
  if (Loop::current().now() < entry->expires) co_return with_port(entry->addresses, port);
  if (entry->last_failure != earlier_failure) std::rethrow_exception(entry->last_failure);

  trace::note("looks up {}", host);
  try {
    const Promise<std::vector<os::Address>> lookup = dns::resolve(host, 0, options_);
    const std::vector<os::Address> addresses = co_await lookup;
    entry->addresses.clear();
    for (const os::Address& address : addresses) entry->addresses.push_back(address.host());
  } catch (const std::exception&) {
    entry->last_failure = std::current_exception();
    throw;
  }
  entry->expires = Loop::current().now() + lifetime;
  co_return with_port(entry->addresses, port);
}

void AddressCache::put_first(const std::string& host, const os::Address& address) {
  std::vector<std::string>& addresses = entry_for(host)->addresses;
  std::ranges::rotate(addresses, std::ranges::find(addresses, address.host()));
}

void AddressCache::put_last(const std::string& host, const os::Address& address) {
  std::vector<std::string>& addresses = entry_for(host)->addresses;
  if (std::erase(addresses, address.host()) > 0) addresses.push_back(address.host());
}

std::shared_ptr<AddressCache::Entry> AddressCache::entry_for(const std::string& host) {
  std::shared_ptr<Entry>& entry = entries_[host];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

void AddressCache::forget_expired() {
  const TimePoint now = Loop::current().now();
  if (now < next_sweep_) return;
  next_sweep_ = now + lifetime;
  std::erase_if(entries_, [now](const auto& item) {
    return item.second.use_count() == 1 && item.second->expires <= now;
  });
}

}  // namespace fibloop::http::detail
