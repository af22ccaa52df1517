// Stage 10: work can be cancelled. So a request can have a deadline, nothing is computed for a
// client that has reset, and the server ends by returning from main.

#include <set>

#include "database.hpp"
#include "settings.hpp"
#include "signals.hpp"
#include "stream.hpp"
#include "task_group.hpp"
#include "thread_pool.hpp"

struct Server {
  Settings settings;
  Duration deadline;
  Promise<> sigterm;
  ThreadPool pool;
  std::set<int> clients{};  // The socket of each connected client.
};

/// Nothing can stop a thread from outside, so the job itself keeps looking at a token.
Cancellable<std::string> compute(Request request, ThreadPool& pool) {
  std::stop_source stop;
  const auto job = [request, token = stop.get_token()] {
    const auto reply = reply_unless(request, [&] { return token.stop_requested(); });
    if (!reply) throw Cancelled();
    return *reply;
  };
  return {pool.submit(job), [stop]() mutable { stop.request_stop(); }};
}

std::string reply_from_worker(Request request, Stream& client, Server& server) {
  trace::note("hands fibonacci({}) to a worker", request.n);
  Cancellable<std::string> job = compute(request, server.pool);
  // The request has had its delay already, and that counts against its deadline.
  if (server.deadline > 0s) job = timeout(job, server.deadline - server.settings.delay);
  TaskGroup helpers;
  helpers.spawn(Fiber([&] {
    // Look for a reset on a timer. A watcher would fire for unread requests too, and so spin.
    while (!os::is_broken(client.number())) await(sleep(50ms));
    job.cancel();
  }));
  try {
    return await(job);
  } catch (const TimedOut&) {
    return "error: the deadline has passed\n";
  }
}

void handle_client(Stream client, RequestParser parser, Server& server) {
  const os::ScopeExit on_leaving([&] { server.clients.erase(client.number()); });
  while (!parser.finished()) {
    const std::string bytes = client.read();
    if (bytes.empty() && !server.sigterm.pending()) break;  // Our shutdown may have split a line.
    for (const Request& request : look_up(parser.feed(bytes), server.settings.delay)) {
      client.write(!is_heavy(request) ? reply_to(request)
                                      : reply_from_worker(request, client, server));
    }
  }
  client.drain();
  // Wait for delivery: after a close, one more request would cause a reset and lose the replies.
  while (!parser.finished() && os::is_delivering(client.number())) await(sleep(10ms));
}

/// Returns after SIGTERM, once no client waits in the backlog. That closes the listener.
void accept_clients(Listener listener, Protocol protocol, Server& server, TaskGroup& group) {
  server.sigterm.on_settled([task = Task::current()] { task->wake(); });
  while (server.sigterm.pending() || listener.full()) {
    wait_for(listener.number(), Direction::read);
    while (std::optional<Socket> client = listener.try_accept()) {
      server.clients.insert(client->number());
      if (!server.sigterm.pending()) shutdown(client->number(), SHUT_RD);
      group.spawn(Fiber([socket = std::move(*client), protocol, &server]() mutable {
        handle_client(Stream(std::move(socket), server.settings.idle_timeout),
                      RequestParser(protocol), server);
      }));
    }
  }
}

/// Promises the exit code. By then every task has ended, and no job is left.
Promise<int> serve(Listener listener, Protocol protocol, Server& server, Duration grace) {
  const Cancellable<> clients = spawn(Fiber([&] {
    TaskGroup group;
    group.spawn(Fiber([&] { accept_clients(std::move(listener), protocol, server, group); }));
    group.join();
  }));
  co_await server.sigterm;
  // Each handler now reads what has arrived, and then the end of input.
  for (const int socket : server.clients) shutdown(socket, SHUT_RD);
  try {
    co_await timeout(clients, grace);
    co_return 0;
  } catch (const TimedOut&) {
    co_return 3;
  }
}

/// Runs the loop until there is a result. The loop would never end by itself, since it watches the
/// mailbox for good, so a callback's exception takes us out of it.
int run(const Promise<int>& promise) {
  struct Done {};
  try {
    promise.on_settled([] { throw Done(); });
    Loop::current().run();
  } catch (const Done&) {  // NOLINT(bugprone-empty-catch)
  }
  return promise.result();
}

int main(int argc, char** argv) {
  CommandLine command_line("Stage 10: fibonacci over TCP, with cancellation.");
  Settings settings(command_line);
  int workers = std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
  Duration grace = 5s;
  Duration deadline = 0s;
  command_line.add_number("--workers", workers, 1, 1024, "Threads that compute");
  command_line.add_seconds("--grace", grace, "How long SIGTERM waits for the clients");
  command_line.add_milliseconds("--deadline-ms", deadline, "Give up on a request; 0 is never");
  std::optional<int> exit_code;
  const int code_if_not_started = command_line.run(argc, argv, [&](const Options& options) {
    if (deadline > 0s && deadline <= settings.delay) {
      CommandLine::refuse_options(
          "--deadline-ms must be more than --delay-ms, or no request could meet it");
    }
    Server server{settings, deadline, signalled(SIGTERM), ThreadPool(workers)};
    exit_code = run(serve(Listener(options), options.protocol, server, grace));
  });
  if (!exit_code) return code_if_not_started;
  std::puts("stopped");  // The pool's destructor has joined its workers.
  return *exit_code;
}
