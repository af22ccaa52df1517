#include <fibloop/http/server.hpp>

#include <fibloop/http/detail/server_state.hpp>
#include <fibloop/http/detail/session.hpp>

namespace fibloop::http {

Promise<Response> as_promise(Reply reply) {
  if (auto* const response = std::get_if<Response>(&reply)) return resolved(std::move(*response));
  return std::get<Promise<Response>>(std::move(reply));
}

void detail::ServerState::add(Connection connection) {
  auto* const session = new Session(*this, std::move(connection));
  sessions.push_back(*session);
  unfinished.add();
  session->advance();
}

void detail::ServerState::remove(Session& session) {
  delete &session;  // It leaves the list by itself.
  unfinished.done();
}

void detail::ServerState::cancel_handshakes() {
  for (const auto& handshake : handshakes) handshake.cancel();
}

void detail::ServerState::abort() {
  listeners.clear();
  cancel_handshakes();
  while (!sessions.empty()) remove(sessions.front());
}

Server::Server(Handler handler, ServerOptions options)
    : state_(std::make_shared<detail::ServerState>()) {
  state_->handler = std::move(handler);
  state_->options = std::move(options);
}

Server::~Server() { state_->destroy(); }

os::Address Server::listen(Listener listener, Function<Promise<Connection>(Connection)> handshake) {
  state_->thread.require("an HTTP server");
  if (state_->shutting_down) throw std::logic_error("this server has been shut down");
  listener.serve([this, handshake = std::move(handshake)](Connection connection) mutable {
    if (!handshake) return serve(std::move(connection));
    // A client that has not shaken hands cannot have sent a request.
    if (!state_->shutting_down) serve_after(handshake(std::move(connection)));
  });
  return state_->listeners.emplace_back(std::move(listener)).address();
}

void Server::serve(Connection connection) {
  state_->thread.require("an HTTP server");
  state_->add(std::move(connection));
}

void Server::serve_after(Promise<Connection> handshake) {
  const auto position = state_->handshakes.insert(state_->handshakes.end(), handshake);
  state_->unfinished.add();
  const auto finish = [state = state_, position](Outcome<Connection> outcome) {
    state->handshakes.erase(position);
    if (outcome.ok() && !state->shutting_down) state->add(outcome.take());
    state->unfinished.done();
  };
  handshake.on_settled(finish).detach();
}

Promise<> Server::shutdown() {
  state_->thread.require("an HTTP server");
  state_->shutting_down = true;
  for (Listener& listener : state_->listeners) {
    state_->unfinished.add();
    listener.drain().finally([state = state_] { state->unfinished.done(); }).detach();
  }
  state_->cancel_handshakes();
  for (detail::Session& session : state_->sessions) session.advance();
  const auto end_endless_responses = [state = state_] {
    state->ends_endless_responses = true;
    for (detail::Session& session : state->sessions) session.advance();
  };
  state_->answering.wait().then(end_endless_responses).detach();
  return state_->wait_for_the_end();
}

}  // namespace fibloop::http
