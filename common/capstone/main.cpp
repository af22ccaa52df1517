// The capstone: the same service on the fibloop runtime. Heavy requests go to workers, so a slow
// fibonacci no longer delays everyone.

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <capstone/remote.hpp>
#include <capstone/server.hpp>
#include <capstone/termination.hpp>
#include <capstone/web.hpp>
#include <fibloop/async.hpp>
#include <service/fibonacci.hpp>
#include <service/log.hpp>
#include <service/startup.hpp>

namespace capstone {
using namespace fibloop;
using namespace std::chrono_literals;

namespace {

using Frontends = std::vector<std::unique_ptr<Frontend>>;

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
                          "Most threads or processes that compute, for each of three sizes of job");
  command_line.add_seconds("--grace", settings.grace,
                           "How long SIGTERM waits for requests in flight");
  command_line.add_seconds("--idle-timeout", settings.idle_timeout,
                           "Close a connection that is idle for this long; 0 never does");
  command_line.add_number("--http", settings.http_port, 0, 65535,
                          "Also serve GET /fib/N, and a WebSocket at /ws, on this port");
}

/// Answers what has arrived, for as long as the grace period lasts.
void shut_down(const Frontends& frontends, Calculator& calculator, Duration grace) {
  const Handle deadline = Loop::current().after(grace, [&] {
    if (std::ranges::none_of(frontends, &Frontend::owes_replies)) std::_Exit(0);
    service::log("the grace period is over: exiting with requests unanswered");
    std::_Exit(requests_lost);
  });
  std::vector<Promise<>> drained;
  for (const auto& frontend : frontends) drained.push_back(frontend->drain());
  await(all(std::move(drained)));
  await(calculator.shutdown());
  if (std::ranges::none_of(frontends, &Frontend::owes_replies)) return;
  service::log("a client did not take its replies within the idle timeout: they are lost");
  std::_Exit(requests_lost);
}

void serve(const service::Options& options, const Settings& settings) {
  if (settings.offload.mode == "off") Loop::current().detect_stalls(100ms);
  Calculator calculator(settings.offload);

  os::Socket socket = service::listen_on(options, options.port);
  const os::Address address = socket.local_address();
  std::optional<os::Socket> http_socket;
  std::optional<os::Address> http_address;
  if (settings.http_port >= 0) {
    http_socket = service::listen_on(options, settings.http_port, "--http");
    http_address = http_socket->local_address();
  }
  service::prepare_process(options);

  const ListenerOptions room{.spare_descriptors = calculator.spare_descriptors()};
  const Duration idle_timeout =
      settings.idle_timeout > 0s ? settings.idle_timeout : Duration::max();
  const FrontendOptions serving{options.protocol, idle_timeout, settings.grace};
  Frontends frontends;
  frontends.push_back(
      std::make_unique<Server>(Listener(std::move(socket), room), calculator, serving));
  if (http_socket) {
    frontends.push_back(serve_web(Listener(std::move(*http_socket), room), calculator, serving));
  }

  const Promise<> stop = terminated(settings.grace);
  service::announce("listening", address);
  if (http_address) service::announce("http", *http_address);
  await(stop);
  shut_down(frontends, calculator, settings.grace);
}

void start(const service::Options& options, const Settings& settings) {
  Loop loop({.backend = settings.backend, .spin = settings.spin == "on"});
  loop.on_error([](std::exception_ptr error) { service::log("error: " + message_of(error)); });
  service::exit_at_once_on(SIGINT);
  const Handle dump = dump_tasks_on(SIGUSR1);
  run([&] {
    if (settings.worker_url.empty()) return serve(options, settings);
    service::prepare_process(options);
    work_remotely(
        {settings.worker_url, settings.offload.workers, options.protocol.max_n, settings.grace});
  });
}

}  // namespace
}  // namespace capstone

int main(int argc, char** argv) {
  std::signal(SIGUSR1, SIG_IGN);  // A worker process has our name, so it may get our signals.
  capstone::Calculator::serve_if_worker();
  service::CommandLine command_line("The capstone: fibonacci over TCP on the fibloop runtime.");
  capstone::Settings settings;
  capstone::add_options(command_line, settings);
  return command_line.run(
      argc, argv, [&](const service::Options& options) { capstone::start(options, settings); });
}
