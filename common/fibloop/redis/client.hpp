// Redis commands as promises.
#pragma once

#include <fibloop/async/promise.hpp>
#include <fibloop/redis/command.hpp>
#include <fibloop/redis/reply.hpp>
#include <fibloop/redis/subscription.hpp>

namespace fibloop::redis {

struct Options {
  std::string password{};  ///< For a URL that has none.
  Delay connect_limit = std::chrono::seconds(5);
  /// How long the server may be silent while it owes a reply, except to a blocking command.
  Delay silence_limit = std::chrono::seconds(30);
  std::size_t max_waiting = 65536;          ///< Unanswered commands; then QueueFull.
  std::size_t max_unsent_bytes = 64 << 20;  ///< Beyond it: std::length_error.
  std::size_t max_reply_bytes = 64 << 20;   ///< A larger reply costs the connection.
  std::size_t max_blocking = 64;            ///< Blocking commands at once; then QueueFull.
  std::size_t max_subscriptions = 1024;     ///< Each has a connection; then std::length_error.
  std::size_t max_unread_bytes = 1 << 20;   ///< Of one subscription; the rest waits in the server.
  /// PEM certificates to trust in place of the system's, for a rediss:// URL that names none.
  std::string authority_file{};
};

/// Connects when a command needs it, and again after a connection has been lost. Copies share
/// their connections. When the last one goes, so do they, and unanswered commands fail.
/// It belongs to the thread that made it, and throws std::logic_error on any other.
class Client {
 public:
  /// `url` is redis://USER:PASSWORD@HOST:PORT/DATABASE with any part left out, the same with
  /// rediss:// for TLS, or unix://USER:PASSWORD@/PATH?db=DATABASE. Throws std::invalid_argument if
  /// it is malformed, and tls::Error if the file of authorities cannot be used.
  explicit Client(std::string_view url, const Options& options = {});

  /// `command("SET", key, 42)`. Commands share one connection and run in order. None waits for an
  /// earlier reply, and those of one turn go out together. A blocking command, such as BLPOP, gets
  /// a connection of its own.
  ///
  /// A command that is cancelled may still run. But if it takes an item, as LPOP, BLPOP and
  /// XREADGROUP do, the item is not lost: it is delivered all the same.
  template <typename... Words>
  Promise<Reply> command(std::string_view name, const Words&... words) const {
    return command_with(std::array{Word(name), Word(words)...});
  }

  /// For a number of words that is only known at run time.
  Promise<Reply> command_with(std::span<const Word> words) const;

  /// Gives the number of subscriptions that the message went to.
  Promise<std::int64_t> publish(Word channel, Word payload) const;

  /// `subscribe("news", "weather")`. Once it has resolved, whatever is published on those channels
  /// reaches the subscription. Each subscription has a connection of its own.
  template <std::convertible_to<std::string_view>... Names>
  Promise<Subscription> subscribe(const Names&... channels) const {
    return subscribe(std::vector<std::string>{std::string(channels)...});
  }
  Promise<Subscription> subscribe(std::vector<std::string> channels) const;

  /// Subscribes to every channel that matches a pattern, such as "room.*".
  template <std::convertible_to<std::string_view>... Names>
  Promise<Subscription> subscribe_to_pattern(const Names&... patterns) const {
    return subscribe_to_pattern(std::vector<std::string>{std::string(patterns)...});
  }
  Promise<Subscription> subscribe_to_pattern(std::vector<std::string> patterns) const;

  /// "HOST:PORT" or "unix:PATH": the part of the URL that is safe to show.
  std::string address() const;

 private:
  struct Connections;

  std::shared_ptr<Connections> connections_;
};

}  // namespace fibloop::redis
