// The loads that the servers are compared under.

#include <bench/http/bodies.hpp>
#include <bench/http/rows.hpp>

namespace bench {
namespace {

using namespace std::chrono_literals;
using Kind = Load::Kind;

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

std::string repeated(std::string_view piece, std::size_t size) {
  std::string text;
  while (text.size() < size) text += piece;
  return text;
}

Load briefly(Load load) {
  load.brief = true;
  return load;
}

enum class Peer : std::uint8_t { uwebsockets, nginx, nginx_sendfile, go, node };

/// Builds rows, as in `plan.row("name", load).beside(Peer::nginx, 0.9).beside(Peer::go)`.
class Plan {
 public:
  Plan(const Servers& servers, Seconds length) : servers_(servers), length_(length) {}

  /// Starts a row, with fibloop under that load.
  Plan& row(const char* name, Load load) {
    rows.push_back({.name = name, .by_cpu = load.secure});
    load_ = std::move(load);
    if (!load_.secure) return add("fibloop", endpoint_of(servers_.ours), load_, 0);
    const auto address = fibloop::os::Address::parse(servers_.ours.wait_for_line("TLS on ", 10s));
    return add("fibloop", {servers_.ours.id(), address, trust_}, load_, 0);
  }

  /// Puts a peer under the row's load, at a path of its own if one is given.
  Plan& beside(Peer peer, double wanted = 1, const char* path = nullptr) {
    Load load = load_;
    if (path != nullptr) load.path = path;
    if (peer == Peer::go) return add("Go", endpoint_of(servers_.go), load, wanted);
    if (peer == Peer::node) return add("Node", endpoint_of(servers_.node), load, wanted);
    if (peer == Peer::nginx) return add("nginx", nginx(), load, wanted);
    if (peer == Peer::nginx_sendfile) return add("nginx, sendfile", nginx(), load, wanted);
    if (!servers_.uwebsockets) return *this;
    return add("uWebSockets", endpoint_of(*servers_.uwebsockets), load, wanted);
  }

  std::vector<Row> rows;

 private:
  Endpoint nginx() const {
    if (load_.secure) return {servers_.nginx.id(), servers_.nginx_secure, trust_};
    return {servers_.nginx.id(), servers_.nginx_plain};
  }

  Plan& add(const char* name, const Endpoint& server, const Load& load, double wanted) {
    const Seconds length = load.brief ? length_ * brief_share : length_;
    rows.back().contenders.push_back({name, [=] { return apply(load, server, length); }, wanted});
    return *this;
  }

  const Servers& servers_;
  Seconds length_;
  fibloop::tls::Trust trust_{certificate_file};
  Load load_;
};

void add_http(Plan& plan) {
  using enum Peer;
  const std::string hello(short_body);
  plan.row("HTTP, one at a time", {Kind::requests, "/plain", hello}).beside(uwebsockets);
  for (const Peer peer : {nginx, go, node}) plan.beside(peer);
  plan.row("HTTP, a browser's headers", {Kind::requests, "/plain", hello, 1, browser_headers})
      .beside(uwebsockets);
  plan.row("HTTP, a 64 KiB body", {Kind::requests, "/large", large_body}).beside(uwebsockets);
  plan.row("16 pipelined, plain", {Kind::requests, "/plain", hello, 16}).beside(uwebsockets);
  for (const Peer peer : {nginx, go, node}) plan.beside(peer, 4);
  plan.row("16 pipelined, a browser's headers",
           {Kind::requests, "/plain", hello, 16, browser_headers})
      .beside(uwebsockets);
  // uWebSockets has one kind of handler, which stands beside each of ours.
  plan.row("16 pipelined, coroutine handler", {Kind::requests, "/coroutine", hello, 16})
      .beside(uwebsockets, 0.8, "/plain");
  plan.row("16 pipelined, fiber handler", {Kind::requests, "/fiber", hello, 16})
      .beside(uwebsockets, 0.8, "/plain");
}

void add_routes(Plan& plan) {
  const Load load{Kind::requests, "/api/shelf24/1234/books/dune", "dune", 16};
  plan.row("16 pipelined, 50 routes with parameters", briefly(load)).beside(Peer::uwebsockets);
}

void add_forms(Plan& plan) {
  const auto add = [&](const char* name, const char* type, const std::string& body) {
    Load load{Kind::requests, "/form", "value 9", 16, fmt::format("Content-Type: {}\r\n", type)};
    load.body = body;
    plan.row(name, briefly(load)).beside(Peer::go);
  };
  std::string pairs;
  std::string parts;
  for (int number = 0; number < 10; ++number) {
    pairs += fmt::format("field{0}=value+{0}&", number);
    parts += fmt::format(
        "--boundary\r\nContent-Disposition: form-data; name=\"field{0}\"\r\n\r\nvalue {0}\r\n",
        number);
  }
  add("A form of 11 fields, urlencoded", "application/x-www-form-urlencoded",
      pairs + "text=" + repeated("caf%C3%A9+au+lait%2C+", 1024));
  add("A form of 11 fields, multipart", "multipart/form-data; boundary=boundary",
      parts +
          "--boundary\r\nContent-Disposition: form-data; name=\"file\"; "
          "filename=\"a.txt\"\r\n\r\n" +
          repeated("a line of text\r\n", 16384) + "\r\n--boundary--\r\n");
}

void add_events(Plan& plan) {
  const auto add = [&](const char* name, int depth) {
    Load load{Kind::events, "/events", std::string(short_body), depth};
    load.body = std::string(20, 'x');
    plan.row(name, briefly(load)).beside(Peer::uwebsockets).beside(Peer::go);
  };
  add("Server-sent events, one at a time", 1);
  add("Server-sent events, 16 in flight", 16);
}

// nginx is there twice, since reading a file is quicker for some sizes, and `sendfile` for others.
void add_static_files(Plan& plan) {
  const auto add = [&](const char* name, const std::string& file, const std::string& body) {
    plan.row(name, {.path = "/static/" + file, .text = body, .connections = 16, .brief = true})
        .beside(Peer::nginx, 0.9)
        .beside(Peer::nginx_sendfile, 0.9, ("/sendfile/" + file).c_str());
  };
  add("static file, 4 KiB", "page.html", page_body);
  add("static file, 1 MiB", "bulk", bulk_body);
}

void add_websockets(Plan& plan) {
  const auto add = [&](const char* name, const Load& load) {
    plan.row(name, load).beside(Peer::uwebsockets);
  };
  const std::string message(20, 'x');
  constexpr std::size_t long_text = std::size_t{16} * 1024;
  add("WebSocket echo, 20 bytes", {Kind::echo, "/echo", message});
  add("WebSocket echo, 16 in flight", {Kind::echo, "/echo", message, 16});
  add("WebSocket echo, 16 KiB of ASCII", {Kind::echo, "/echo", repeated("text", long_text)});
  add("WebSocket echo, 16 KiB of Greek", {Kind::echo, "/echo", repeated("και το εν ", long_text)});
  add("WebSocket broadcast, one at a time", {Kind::broadcast, "/room", message});
  add("WebSocket broadcast, 16 in flight", {Kind::broadcast, "/room", message, 16});
}

void add_tls(Plan& plan) {
  const auto add = [&](const char* name, Load load) {
    load.connections = 16;
    load.secure = true;
    plan.row(name, load).beside(Peer::nginx, 0.9);
  };
  add("TLS handshakes", {Kind::handshakes, "/plain", std::string(short_body)});
  add("TLS, a 1 MiB body", {Kind::requests, "/bulk", bulk_body});
}

}  // namespace

std::vector<Row> server_rows(const Servers& servers, Seconds length) {
  Plan plan(servers, length);
  add_http(plan);
  add_routes(plan);
  add_forms(plan);
  add_events(plan);
  add_static_files(plan);
  add_websockets(plan);
  add_tls(plan);
  return std::move(plan.rows);
}

}  // namespace bench
