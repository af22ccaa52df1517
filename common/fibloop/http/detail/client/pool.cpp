#include <fibloop/http/detail/client/pool.hpp>

#include <fmt/format.h>

#include <fibloop/os/kernel_queues.hpp>

namespace fibloop::http::detail {
namespace {

// Routers forget a silent connection after a few minutes, and tell neither end.
constexpr std::chrono::seconds longest_idle{90};
// As many connections may be idle as this many hosts could use.
constexpr std::size_t hosts_worth_of_idle = 4;

}  // namespace

ConnectionPool::ConnectionPool(ClientOptions options)
    : options_(std::move(options)),
      per_host_(options_.max_connections_per_host),
      dialer_(options_),
      requests_(options_.max_requests) {
  if (options_.max_connections_per_host < 1) {
    throw std::invalid_argument("max_connections_per_host must be at least 1");
  }
}

Permit ConnectionPool::admit_request() {
  if (std::optional<Permit> permit = requests_.try_acquire()) return std::move(*permit);
  throw ClientError(fmt::format("{} requests are in flight already", options_.max_requests));
}

const std::string& ConnectionPool::destination_of(const Url& url) const {
  const std::optional<Url>& proxy = dialer_.sender().proxy;
  return proxy && !url.secure() ? proxy->origin() : url.origin();
}

Operation<Permit> ConnectionPool::wait_for_turn(const std::string& destination) {
  if (!turns_.contains(
          destination)) {  // Before the map grows, forget the hosts that are not in use.
    std::erase_if(turns_, [this](auto& entry) { return entry.second.available() == per_host_; });
  }
  const WaitReason reason{"a connection to an HTTP server"};
  return turns_.try_emplace(destination, per_host_, reason).first->second.acquire();
}

Connection ConnectionPool::take_idle(const std::string& destination) {
  const TimePoint now = Loop::current().now();
  while (!idle_.empty() && now - idle_.front().since > longest_idle) idle_.pop_front();
  while (true) {
    const auto newest =
        std::ranges::find(idle_.rbegin(), idle_.rend(), destination, &Idle::destination);
    if (newest == idle_.rend()) return nullptr;
    Connection connection = std::move(newest->connection);
    idle_.erase(std::prev(newest.base()));
    // Nothing was asked, so any input means that the server has closed, or is about to.
    if (!os::has_input(connection->number())) return connection;
  }
}

void ConnectionPool::keep(std::string destination, Connection connection) {
  idle_.push_back({std::move(destination), std::move(connection), Loop::current().now()});
  if (idle_.size() > hosts_worth_of_idle * per_host_) idle_.pop_front();
}

}  // namespace fibloop::http::detail
