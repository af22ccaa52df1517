// The capstone: the same service on the fibloop runtime. Heavy requests go to workers, so a slow
// fibonacci no longer delays everyone.

#include <csignal>
#include <cstdlib>

#include <capstone/remote.hpp>
#include <capstone/server.hpp>
#include <capstone/web.hpp>
#include <fibloop/async.hpp>
#include <service/fibonacci.hpp>
#include <service/log.hpp>
#include <service/startup.hpp>

namespace capstone {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

struct Settings {
  std::string backend = "auto";
  std::string spin = "on";
  OffloadOptions offload;
  std::string worker_url;
  Duration grace = 5s;
  Duration idle_timeout{};
  int http_port = -1;
};

void add_options(service::CommandLine& command_line, Settings& settings) {
  command_line.add_choice("--backend", settings.backend, {"auto", "epoll", "select", "libuv"},
                          "How to wait for sockets");
  command_line.add_choice("--spin", settings.spin, {"on", "off"},
                          "Poll briefly before sleeping, while clients answer quickly");
  command_line.add_text("--offload", settings.offload.mode,
                        "off|threads|processes|redis://HOST:PORT",
                        "Where heavy requests are computed");
  command_line.add_text("--worker", settings.worker_url, "redis://HOST:PORT",
                        "Serve no clients, but compute the jobs that other capstones queue there");
  command_line.add_number("--offload-from", settings.offload.from, 0, service::largest_n + 1,
                          "Smallest n that counts as heavy");
  command_line.add_number("--workers", settings.offload.workers, 1, 1024,
                          "Most threads or processes that compute");
  command_line.add_flag("--low-priority", settings.offload.low_priority,
                        "Those give way at once to other threads, so every core can have one");
  command_line.add_seconds("--grace", settings.grace,
                           "How long SIGTERM waits for requests in flight");
  command_line.add_seconds("--idle-timeout", settings.idle_timeout,
                           "Close a connection that is idle for this long; 0 never does");
  command_line.add_number("--http", settings.http_port, 0, 65535,
                          "Also serve GET /fib/N, and a WebSocket at /ws, on this port");
}

void serve(const service::Options& options, const Settings& settings) {
  Loop loop({.backend = settings.backend, .spin = settings.spin == "on"});
  loop.on_error([](std::exception_ptr error) { service::log("error: " + message_of(error)); });
  if (!settings.worker_url.empty()) {
    service::prepare_process(options);
    return work_remotely(
        {settings.worker_url, settings.offload.workers, options.protocol.max_n, settings.grace});
  }
  if (settings.offload.mode == "off") loop.detect_stalls(100ms);
  Calculator calculator(settings.offload);

  os::Socket socket = service::listen_on(options, options.port);
  const os::Address address = socket.local_address();
  std::optional<os::Socket> http_socket;
  if (settings.http_port >= 0) {
    http_socket = service::listen_on(options, settings.http_port, "--http");
  }
  service::prepare_process(options);
  const int spare = calculator.spare_descriptors();
  const ServerOptions serving{options.protocol, settings.idle_timeout};
  Server server(Listener(std::move(socket), {.spare_descriptors = spare}), calculator, serving);
  std::optional<os::Address> http_address;
  Function<Promise<>()> drain_web = [] { return resolved(); };
  if (http_socket) {
    http_address = http_socket->local_address();
    drain_web = serve_web(Listener(std::move(*http_socket), {.spare_descriptors = spare}),
                          calculator, serving);
  }

  service::exit_at_once_on(SIGINT);
  std::signal(SIGTERM, SIG_IGN);  // What a repeat does, once the listener below has had the first.
  const Promise<> terminated = signalled(SIGTERM);
  service::announce("listening", address);
  if (http_address) service::announce("http", *http_address);
  await(terminated);

  try {
    await(timeout(all(server.drain(), drain_web()), settings.grace));
  } catch (const TimedOut&) {
    service::log("the grace period is over: exiting with requests in flight");
  }
  // A thread cannot be stopped in mid-computation, and no client waits for it any more.
  if (calculator.shutdown().pending()) std::_Exit(0);
}

}  // namespace
}  // namespace capstone

int main(int argc, char** argv) {
  capstone::Calculator::serve_if_worker();
  service::CommandLine command_line("The capstone: fibonacci over TCP on the fibloop runtime.");
  capstone::Settings settings;
  capstone::add_options(command_line, settings);
  return command_line.run(
      argc, argv, [&](const service::Options& options) { capstone::serve(options, settings); });
}
