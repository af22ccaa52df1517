// Opens a server's sockets so that one program can share an address among them, and no other
// program can join in.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <fibloop/os/socket.hpp>

namespace fibloop::detail {

struct ServerSocket {
  os::Socket socket;
  /// Keep it while the socket is open. A Unix socket's file is removed when the last copy goes.
  std::shared_ptr<const void> claim{};
};

/// One kind of socket, and how to open one at an address.
struct Opener {
  std::string kind;
  std::function<os::Socket(const os::Address&, os::Socket::Port)> open;
};

/// Opens a socket together with the rest of this thread's group, if it is in one.
ServerSocket open_together(const os::Address& address, const Opener& opener);
/// Opens one that is this thread's alone.
ServerSocket open_alone(const os::Address& address, const Opener& opener);

/// All loops of a group run the same code, so the nth time that one of them asks for an address
/// corresponds to the nth time of each other. That is how they agree on what port 0 stands for.
class SharedAddresses {
 public:
  /// This thread is in the group for the rest of its life.
  void join();

  ServerSocket open(const os::Address& address, const Opener& opener);

 private:
  using Occasion = std::pair<std::string, int>;

  ServerSocket open_port(const Occasion& occasion, const os::Address& address,
                         const Opener& opener);
  ServerSocket open_path(const Occasion& occasion, const os::Address& address,
                         const Opener& opener);

  std::mutex mutex_;
  std::map<Occasion, os::Address> ports_;
  std::map<Occasion, std::weak_ptr<ServerSocket>> paths_;
};

}  // namespace fibloop::detail
