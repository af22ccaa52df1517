#include <capstone/server.hpp>

#include <algorithm>

namespace capstone {
using namespace fibloop;

Server::Server(Listener listener, Calculator& calculator, const FrontendOptions& options)
    : listener_(std::move(listener)), calculator_(calculator), options_(options) {
  listener_.serve([this](Connection connection) {
    auto* const session = new Session(*this, std::move(connection));
    sessions_.push_back(*session);
    open_sessions_.add();
    session->carry_on();
  });
}

Server::~Server() {
  while (!sessions_.empty()) remove(sessions_.front());
}

Promise<> Server::drain() {
  draining_ = true;
  for (Session& session : sessions_) session.carry_on();
  backlog_accepted_ = listener_.drain();
  return backlog_accepted_.then([this] { return open_sessions_.wait(); });
}

bool Server::owes_replies() const {
  return lost_replies_ || backlog_accepted_.pending() ||
         std::ranges::any_of(sessions_, &Session::owes_replies);
}

void Server::remove(Session& session) {
  delete &session;  // It leaves the list by itself.
  open_sessions_.done();
}

}  // namespace capstone
