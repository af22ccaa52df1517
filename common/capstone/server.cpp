#include <capstone/server.hpp>

namespace capstone {
using namespace fibloop;

Server::Server(Listener listener, Calculator& calculator, const ServerOptions& options)
    : listener_(std::move(listener)), calculator_(calculator), options_(options) {
  listener_.serve([this](Connection connection) {
    sessions_.push_back(*std::make_unique<Session>(*this, std::move(connection)).release());
    sessions_.back().carry_on();
  });
}

Server::~Server() {
  while (!sessions_.empty()) remove(sessions_.front());
}

Promise<> Server::drain() {
  listener_.close();
  drained_.emplace();
  for (Session& session : sessions_) session.carry_on();
  if (sessions_.empty()) drained_->resolve();
  return drained_->promise();
}

void Server::remove(Session& session) {
  sessions_.erase_and_dispose(sessions_.iterator_to(session), std::default_delete<Session>());
  if (draining() && sessions_.empty()) drained_->resolve();
}

}  // namespace capstone
