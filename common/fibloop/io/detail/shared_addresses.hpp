// Lets each loop of a group listen on the same addresses.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <fibloop/os/socket.hpp>

namespace fibloop::detail {

struct ListeningSocket {
  os::Socket socket;
  /// A Unix socket's file is removed when the last copy of this goes.
  std::shared_ptr<const void> file{};
};

/// Listens there: together with the rest of this thread's group, if it is in one.
ListeningSocket open_listening_socket(const os::Address& address, int backlog);

/// All loops of a group run the same code, so the nth time that one of them asks for an address
/// corresponds to the nth time of each other. That is how they agree on what port 0 stands for.
class SharedAddresses {
 public:
  /// This thread is in the group for the rest of its life.
  void join();

  ListeningSocket listen(const os::Address& address, int backlog);

 private:
  struct UnixSocket;
  using Occasion = std::pair<std::string, int>;

  ListeningSocket listen_on_port(const Occasion& occasion, const os::Address& address, int backlog);
  ListeningSocket listen_on_path(const Occasion& occasion, const os::Address& address, int backlog);

  std::mutex mutex_;
  std::map<Occasion, os::Address> ports_;
  std::map<Occasion, std::weak_ptr<UnixSocket>> paths_;
};

}  // namespace fibloop::detail
