// `make compare-http`: fibloop's HTTP, WebSocket and TLS beside uWebSockets, nginx, Go and Node.
// docs/benchmarks.md has the method.
// Usage: compare_http [--uwebsockets] [SECONDS [ROUNDS [PART_OF_A_LOAD'S_NAME]]]

#include <charconv>
#include <functional>

#include <bench/compare/machine.hpp>
#include <bench/http/bodies.hpp>
#include <bench/http/load.hpp>
#include <bench/http/nginx.hpp>
#include <bench/load/text_table.hpp>
#include <bench/load/turns.hpp>
#include <bench/load/verdict.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;
using fibloop::os::Address;
using Kind = Load::Kind;

constexpr const char* our_program = FIBLOOP_BIN_DIR "/http_fibloop";
constexpr const char* go_program = FIBLOOP_BIN_DIR "/http_go";
constexpr const char* capstone_program = FIBLOOP_BIN_DIR "/capstone";
constexpr const char* certificate = FIBLOOP_SCRATCH_DIR "/certificate.pem";
constexpr const char* key = FIBLOOP_SCRATCH_DIR "/key.pem";

// With Host, these make ten.
constexpr const char* browser_headers =
    "Connection: keep-alive\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/126.0.0.0 Safari/537.36\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,*/*;q=0.8\r\n"
    "Accept-Encoding: gzip, deflate, br, zstd\r\n"
    "Accept-Language: en-US,en;q=0.9\r\n"
    "Sec-Fetch-Dest: document\r\n"
    "Sec-Fetch-Mode: navigate\r\n"
    "Upgrade-Insecure-Requests: 1\r\n"
    "Cookie: session=0123456789abcdef0123456789abcdef; theme=dark\r\n";

struct Settings {
  bool with_uwebsockets = false;
  Seconds length = 0.4s;
  int rounds = 9;
  std::string only;
};

struct Contender {
  std::string name;
  std::function<Run()> run;
  double wanted = 0;  ///< The least that fibloop's speed should be, as a multiple of this one's.
};

struct Comparison {
  std::string name;
  std::vector<Contender> contenders;  ///< The first is fibloop.
  bool by_cpu = false;                ///< Set where the load is slower than the servers.
};

/// Makes the certificate and the file that nginx serves, and returns its `server` block.
std::string prepare_nginx(const Address& plain, const Address& secure) {
  const Process openssl({{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                          "/CN=localhost", "-out", certificate, "-keyout", key}});
  if (openssl.wait(30s) != 0) throw std::runtime_error("openssl failed: " + openssl.errors());
  std::ofstream(FIBLOOP_SCRATCH_DIR "/bulk") << bulk_body;
  return fmt::format(
      R"(server {{
           listen {}; listen {} ssl; root .;
           ssl_protocols TLSv1.3; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
           location = /plain {{ return 200 {:?}; }}
         }})",
      plain.to_string(), secure.to_string(), short_body);
}

/// Every server, on one core.
struct Servers {
  Servers(const std::vector<int>& core, bool with_uwebsockets)
      : nginx(FIBLOOP_SCRATCH_DIR, prepare_nginx(nginx_plain, nginx_secure)),
        ours({{our_program, "serve", certificate, key}, core}),
        go({{go_program, "serve"}, core}),
        node({{"node", FIBLOOP_HTTP_DIR "/contender.mjs"}, core}) {
    pin(nginx.id(), core);
    if (with_uwebsockets) uwebsockets.emplace(Launch{{FIBLOOP_BIN_DIR "/http_uwebsockets"}, core});
  }

  Address nginx_plain = free_address();
  Address nginx_secure = free_address();
  Nginx nginx;
  Server ours;
  Server go;
  Server node;
  std::optional<Server> uwebsockets;
};

Endpoint endpoint_of(const Server& server) { return {server.id(), server.address()}; }

std::string repeated(std::string_view piece, std::size_t size) {
  std::string text;
  while (text.size() < size) text += piece;
  return text;
}

std::vector<Comparison> plan(const Servers& servers, Seconds length, const std::vector<int>& core) {
  std::vector<Comparison> comparisons;
  const auto add_contender = [&](const char* name, const Endpoint& server, const Load& load,
                                 double wanted = 0) {
    comparisons.back().contenders.push_back(
        {name, [=] { return apply(load, server, length); }, wanted});
  };
  const auto add = [&](const char* name, const Load& load) {
    comparisons.push_back({name});
    add_contender("fibloop", endpoint_of(servers.ours), load);
    if (!servers.uwebsockets) return;
    // It has one kind of handler, which stands beside each of ours.
    Load theirs = load;
    if (load.path == "/coroutine" || load.path == "/fiber") theirs.path = "/plain";
    const double wanted = theirs.path == load.path ? 1 : 0.8;
    add_contender("uWebSockets", endpoint_of(*servers.uwebsockets), theirs, wanted);
  };
  const auto add_with_all = [&](const char* name, const Load& load, double wanted) {
    add(name, load);
    add_contender("nginx", {servers.nginx.id(), servers.nginx_plain}, load, wanted);
    add_contender("Go", endpoint_of(servers.go), load, wanted);
    add_contender("Node", endpoint_of(servers.node), load, wanted);
  };

  const std::string hello(short_body);
  add_with_all("HTTP, one at a time", {Kind::requests, "/plain", hello}, 1);
  add("HTTP, a browser's headers", {Kind::requests, "/plain", hello, 1, browser_headers});
  add("HTTP, a 64 KiB body", {Kind::requests, "/large", large_body});
  add_with_all("16 pipelined, plain", {Kind::requests, "/plain", hello, 16}, 4);
  add("16 pipelined, a browser's headers", {Kind::requests, "/plain", hello, 16, browser_headers});
  add("16 pipelined, coroutine handler", {Kind::requests, "/coroutine", hello, 16});
  add("16 pipelined, fiber handler", {Kind::requests, "/fiber", hello, 16});

  const std::string message(20, 'x');
  constexpr std::size_t long_text = std::size_t{16} * 1024;
  add("WebSocket echo, 20 bytes", {Kind::echo, "/echo", message});
  add("WebSocket echo, 16 in flight", {Kind::echo, "/echo", message, 16});
  add("WebSocket echo, 16 KiB of ASCII", {Kind::echo, "/echo", repeated("text", long_text)});
  add("WebSocket echo, 16 KiB of Greek", {Kind::echo, "/echo", repeated("και το εν ", long_text)});
  add("WebSocket broadcast, one at a time", {Kind::broadcast, "/room", message});
  add("WebSocket broadcast, 16 in flight", {Kind::broadcast, "/room", message, 16});

  const fibloop::tls::Trust trust(certificate);
  const Address our_secure = Address::parse(servers.ours.wait_for_line("TLS on ", 10s));
  const auto add_secure = [&](const char* name, Load load) {
    load.connections = 16;
    comparisons.push_back({.name = name, .by_cpu = true});
    add_contender("fibloop", {servers.ours.id(), our_secure, trust}, load);
    add_contender("nginx", {servers.nginx.id(), servers.nginx_secure, trust}, load, 0.9);
  };
  add_secure("TLS handshakes", {Kind::handshakes, "/plain", hello});
  add_secure("TLS, a 1 MiB body", {Kind::requests, "/bulk", bulk_body});

  const std::string url = fmt::format("http://{}/plain", servers.nginx_plain.to_string());
  const auto fetch_with = [=](const char* program) {
    const Process client({{program, "fetch", url, fmt::format("{}", length.count())}, core});
    return Run{std::stod(client.wait_for_line("replies a second: ", 90s))};
  };
  comparisons.push_back({"HTTP client, 16 at once",
                         {{"fibloop", [=] { return fetch_with(our_program); }},
                          {"Go", [=] { return fetch_with(go_program); }, 0.9}}});
  return comparisons;
}

/// One contender's rounds.
struct Series {
  explicit Series(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
      rates.push_back(run.rate);
      if (run.cpu_each) cpu_times.push_back(*run.cpu_each);
    }
  }
  std::string rate() const { return show(Figure(rates), Unit::rate); }
  std::string cpu() const {
    return cpu_times.empty() ? "" : show(Figure(cpu_times).median, Unit::seconds);
  }

  std::vector<double> rates;
  std::vector<double> cpu_times;
};

void compare(const Comparison& comparison, int rounds, TextTable& table) {
  const auto runs = take_turns(comparison.contenders, rounds, [&](const Contender& contender) {
    try {
      return contender.run();
    } catch (const std::exception& error) {
      throw std::runtime_error(
          fmt::format("{} under \"{}\": {}", contender.name, comparison.name, error.what()));
    }
  });
  const Series ours(runs.front());
  table.push_back({comparison.name, "fibloop", ours.rate(), ours.cpu()});
  for (std::size_t index = 1; index < runs.size(); ++index) {
    const Contender& peer = comparison.contenders[index];
    const Series theirs(runs[index]);
    const Figure by_rate = ratio_of(ours.rates, theirs.rates);
    std::optional<Figure> by_cpu;
    if (!ours.cpu_times.empty()) by_cpu = ratio_of(theirs.cpu_times, ours.cpu_times);
    const Verdict verdict{"", comparison.by_cpu ? *by_cpu : by_rate, at_least(peer.wanted)};
    table.push_back({"", peer.name, theirs.rate(), theirs.cpu(), show(by_rate, Unit::ratio),
                     by_cpu ? show(*by_cpu, Unit::ratio) : "",
                     verdict.wanted() + (comparison.by_cpu ? " by CPU" : ""), verdict.outcome()});
  }
}

void weigh_websockets(int count, TextTable& table) {
  const Process capstone({{capstone_program, "--port", "0", "--http", "0"}});
  const Address address = Address::parse(capstone.wait_for_line("http on ", 10s));
  const double each = bytes_per_idle_websocket({capstone.id(), address}, count);
  const Verdict verdict{"", Figure({each}), at_most(1500), Unit::bytes};
  table.push_back({fmt::format("Each of {} idle WebSockets", show(count, Unit::count)), "capstone",
                   show(each, Unit::bytes), "", "", "", verdict.wanted(), verdict.outcome()});
}

void compare_all(const Settings& settings) {
  const Machine machine = Machine::examine();
  fmt::print("{}, {}\nMedians of {} runs of {} s each. Above 1x, fibloop is ahead.\n",
             machine.processor, machine.kernel, settings.rounds, settings.length.count());
  if (!settings.with_uwebsockets) fmt::print("UWEBSOCKETS=FOLDER adds uWebSockets.\n");
  std::fflush(stdout);

  const Servers servers({machine.cores.front()}, settings.with_uwebsockets);
  const std::vector<int> client_core{machine.cores.back()};
  pin(::getpid(), client_core);
  TextTable table{{"Load", "", "Replies", "CPU each", "By rate", "By CPU", "Target", ""}};
  const auto chosen = [&](std::string_view name) {
    return name.find(settings.only) != std::string_view::npos;
  };
  for (const Comparison& comparison : plan(servers, settings.length, client_core)) {
    if (chosen(comparison.name)) compare(comparison, settings.rounds, table);
  }
  if (chosen("idle WebSockets")) weigh_websockets(machine.most_connections, table);
  if (table.size() == 1) throw std::invalid_argument("no load's name has " + settings.only);
  fmt::print("\n{}", tabulate(table, "<<<><"));
}

template <typename Number>
Number number_in(std::string_view text, Number least) {
  Number number = 0;
  const char* const end = std::from_chars(text.begin(), text.end(), number).ptr;
  if (end == text.end() && number >= least && number <= 60) return number;
  throw std::invalid_argument("give seconds a run (0.1 to 60), and then rounds (1 to 60)");
}

Settings settings_from(std::span<char*> arguments) {
  Settings settings;
  settings.with_uwebsockets =
      !arguments.empty() && arguments[0] == std::string_view("--uwebsockets");
  if (settings.with_uwebsockets) arguments = arguments.subspan(1);
  if (!arguments.empty()) settings.length = Seconds(number_in(arguments[0], 0.1));
  if (arguments.size() > 1) settings.rounds = number_in(arguments[1], 1);
  if (arguments.size() > 2) settings.only = arguments[2];
  if (arguments.size() > 3) throw std::invalid_argument("put quotes around a load's name");
  return settings;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::compare_all(bench::settings_from({argv + 1, argv + argc}));
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
