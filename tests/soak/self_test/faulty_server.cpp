// Stage 1 with a fault of your choice, which strikes once in a hundred connections.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <tuple>

#include <service/stage.hpp>

namespace {

void send(Socket& client, std::string_view bytes) {
  while (!bytes.empty()) bytes.remove_prefix(client.write(bytes));
}

void serve(Socket client, std::string_view fault) {
  static std::list<std::string> leaked;
  if (fault == "decays") {
    leaked.emplace_back(100'000, 'x');
    std::ignore = ::dup(STDIN_FILENO);
    service::log("a task failed");
  }
  if (fault == "crashes") std::raise(SIGKILL);

  for (RequestParser parser; !parser.finished();) {
    std::vector<Request> requests = parser.feed(client.read());
    if (fault == "reorders") std::ranges::reverse(requests);
    if (fault == "loses" && !requests.empty()) {
      client.shutdown_write();
      while (!client.read().empty()) continue;  // Closing with unread input would be a reset.
      return;
    }
    std::string replies;
    for (const Request& request : requests) replies += reply_to(request);
    send(client, replies);
  }
  if (fault == "repeats") send(client, "1\n");
}

}  // namespace

int main(int argc, char** argv) {
  CommandLine command_line("A server that fails.");
  std::string fault;
  command_line.add_text("--fault", fault, "NAME", "What goes wrong");
  return command_line.run(argc, argv, [&](const Options& options) {
    Listener listener(options);
    for (int count = 1;; ++count) {
      try {
        serve(listener.accept(), count % 100 == 0 ? fault : "");
      } catch (const std::exception& failure) {
        report_failure(failure);
      }
    }
  });
}
