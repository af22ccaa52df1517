#include <fibloop/websocket/websocket.hpp>

#include <fmt/format.h>

#include <fibloop/util/text.hpp>
#include <fibloop/websocket/detail/handshake.hpp>
#include <fibloop/websocket/detail/peer.hpp>

namespace fibloop::websocket {

Operation<std::optional<Message>> Socket::receive() const { return peer().receive(); }

[[gnu::flatten]] Operation<bool> Socket::send(std::string_view text) const {
  detail::require_text(text);
  return peer().send(detail::Opcode::text, text);
}

Operation<bool> Socket::send_binary(std::string_view bytes) const {
  return peer().send(detail::Opcode::binary, bytes);
}

Promise<> Socket::departure() const { return peer().departure(); }

Promise<CloseStatus> Socket::close_status() const { return peer().close_status(); }

void Socket::close(int code, std::string_view reason) const {
  if (!detail::is_close_code(code)) {
    throw std::invalid_argument(fmt::format("a WebSocket cannot close with code {}", code));
  }
  constexpr std::size_t longest_reason = detail::largest_short_size - 2;
  if (reason.size() > longest_reason || !is_utf8(reason)) {
    throw std::invalid_argument(fmt::format(
        "a WebSocket's reason for closing must be UTF-8, and at most {} bytes", longest_reason));
  }
  peer().close_with(code, reason);
}

detail::Peer& Socket::peer() const {
  peer_->require_servers_thread();
  return *peer_;
}

void detail::Broadcast::with_frame(std::string_view payload, bool binary,
                                   Function<void(const Outgoing&)> use) {
  if (!binary) require_text(payload);
  use({binary ? Opcode::binary : Opcode::text, payload});
}

void detail::Broadcast::queue(const Socket& socket, const Outgoing& frame) {
  socket.peer().queue(frame);
}

Server::Server(Options options) : state_(std::make_shared<detail::ServerState>()) {
  state_->options = std::move(options);
}

Server::~Server() { state_->destroy(); }

http::Response Server::upgrade(const http::Request& request, detail::Talk talk) {
  state_->thread.require("a WebSocket server");
  http::Response response = detail::answer_handshake(request, state_->options.allowed_origins);
  if (response.status != 101) return response;
  response.upgrade = [state = state_, talk = std::move(talk)](Connection connection,
                                                              std::string_view early) mutable {
    const auto peer = std::make_shared<detail::Peer>(state, std::move(connection));
    peer->start(std::move(talk), early);
  };
  return response;
}

Promise<> Server::shutdown() {
  state_->thread.require("a WebSocket server");
  state_->shutting_down = true;
  for (const auto& peer : state_->peers) peer->shut_down();
  return state_->wait_for_the_end();
}

}  // namespace fibloop::websocket
