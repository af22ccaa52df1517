#include <fibloop/http/server.hpp>

#include <fibloop/http/session.hpp>

namespace fibloop::http {

void detail::Site::add(Connection connection) {
  sessions.push_back(*std::make_unique<Session>(*this, std::move(connection)).release());
  sessions.back().advance();
}

void detail::Site::remove(Session& session) {
  sessions.erase_and_dispose(sessions.iterator_to(session), std::default_delete<Session>());
  if (!sessions.empty()) return;
  for (Deferred<>& waiter : std::exchange(drained, {})) waiter.resolve();
}

void detail::Site::stop_listening() {
  draining = true;
  for (Listener& listener : listeners) listener.close();
  for (const auto& handshake : handshakes) handshake.cancel();
}

Server::Server(Handler handler, ServerOptions options) : site_(std::make_shared<detail::Site>()) {
  site_->handler = std::move(handler);
  site_->options = std::move(options);
}

Server::~Server() {
  site_->stop_listening();
  site_->listeners.clear();
  while (!site_->sessions.empty()) site_->remove(site_->sessions.front());
}

os::Address Server::listen(Listener listener, Function<Promise<Connection>(Connection)> handshake) {
  if (site_->draining) throw std::logic_error("this server has been shut down");
  listener.serve([this, handshake = std::move(handshake)](Connection connection) mutable {
    if (!handshake) return serve(std::move(connection));
    const auto place =
        site_->handshakes.insert(site_->handshakes.end(), handshake(std::move(connection)));
    place->on_settled([site = site_, place](Outcome<Connection> outcome) {
      site->handshakes.erase(place);
      if (outcome.ok() && !site->draining) site->add(outcome.take());
    });
  });
  return site_->listeners.emplace_back(std::move(listener)).address();
}

void Server::serve(Connection connection) { site_->add(std::move(connection)); }

Promise<> Server::shutdown() {
  site_->stop_listening();
  for (detail::Session& session : site_->sessions) session.advance();
  return site_->sessions.empty() ? resolved() : site_->drained.emplace_back().promise();
}

}  // namespace fibloop::http
