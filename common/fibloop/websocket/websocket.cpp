#include <fibloop/websocket/websocket.hpp>

#include <fmt/format.h>

#include <fibloop/websocket/handshake.hpp>
#include <fibloop/websocket/peer.hpp>

namespace fibloop::websocket {

Promise<std::optional<Message>> Socket::receive() const { return peer_->receive(); }

Promise<bool> Socket::send(std::string_view text) const {
  return peer_->send(detail::Opcode::text, text);
}

Promise<bool> Socket::send_binary(std::string_view bytes) const {
  return peer_->send(detail::Opcode::binary, bytes);
}

void Socket::close(int code) const {
  const auto within = [code](int first, int last) { return code >= first && code <= last; };
  if (!within(1000, 1003) && !within(1007, 1014) && !within(3000, 4999)) {
    throw std::invalid_argument(fmt::format("a WebSocket cannot close with code {}", code));
  }
  peer_->close_with(detail::close_payload(code));
}

void detail::Hub::remove(Peers::iterator place) {
  peers.erase(place);
  if (!peers.empty()) return;
  for (Deferred<>& waiter : std::exchange(drained, {})) waiter.resolve();
}

Server::Server(Options options) : hub_(std::make_shared<detail::Hub>()) {
  hub_->options = std::move(options);
}

Server::~Server() {
  hub_->draining = true;
  for (const auto& peer : std::exchange(hub_->peers, {})) peer->abort();
}

http::Response Server::upgrade(const http::Request& request, Function<Promise<>(Socket)> start) {
  http::Response response = detail::answer_handshake(request, hub_->options.allowed_origins);
  if (response.status != 101) return response;
  response.upgrade = [hub = hub_, start = std::move(start)](Connection connection,
                                                            std::string_view early) mutable {
    const auto peer = std::make_shared<detail::Peer>(hub, std::move(connection));
    peer->start(start(Socket(peer)), early);
  };
  return response;
}

Promise<> Server::shutdown() {
  hub_->draining = true;
  for (const auto& peer : hub_->peers)
    peer->close_when_idle(detail::close_payload(detail::going_away));
  return hub_->peers.empty() ? resolved() : hub_->drained.emplace_back().promise();
}

}  // namespace fibloop::websocket
