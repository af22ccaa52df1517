#include <fibloop/http/detail/transfer_sockets.hpp>

#include <curl/curl.h>

namespace fibloop::http::detail {

void SocketWatchers::watch(int socket, int events) {
  Watchers& watchers = sockets_[socket];
  watchers.wants_input = (events & CURL_POLL_IN) != 0;
  if (watchers.wants_input && !watchers.reader.active()) {
    watchers.reader = Loop::current().watch(socket, os::Direction::read,
                                            [this, socket] { handle_input(socket); });
  }
  watchers.reader.set_background(!watchers.wants_input);

  if ((events & CURL_POLL_OUT) == 0) {
    watchers.writer.cancel();
  } else if (!watchers.writer.active()) {
    watchers.writer = Loop::current().watch(
        socket, os::Direction::write, [this, socket] { on_ready_(socket, CURL_CSELECT_OUT); });
  }
}

void SocketWatchers::handle_input(int socket) {
  Watchers& watchers = sockets_.at(socket);
  if (watchers.wants_input) return on_ready_(socket, CURL_CSELECT_IN);
  watchers.reader.cancel();
}

}  // namespace fibloop::http::detail
