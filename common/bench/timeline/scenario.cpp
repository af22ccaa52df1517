#include <bench/timeline/scenario.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <bench/driver/process.hpp>
#include <fibloop/os/error.hpp>

namespace bench::timeline {
namespace {

namespace os = fibloop::os;
using namespace std::chrono_literals;

/// Something that a client did or saw. Its time is on our clock, not the trace's.
struct Cue {
  Entry entry;
  std::uintmax_t trace_size;  // How far the server had got by then.
};

struct Client {
  char letter;
  std::int64_t lane;
  std::optional<Connection> connection;
  bool unanswered = false;
};

class Scenario {
 public:
  explicit Scenario(std::string trace_path) : trace_path_(std::move(trace_path)) {}

  void play(const os::Address& server) {
    auto& [a, b, c] = clients_;
    listen_for(pause);
    connect(a, server);
    listen_for(pause);
    ask(a, 10);
    await(a, 1s);

    connect(b, server);  // Stage 1 does not notice it while A stays.
    listen_for(pause);
    ask(b, 12);
    await(b, 150ms);

    const bool heavy = ask(a, 37);  // While this holds the thread, work piles up.
    listen_for(10ms);
    ask(b, 5);
    connect(c, server);
    ask(c, 7);
    if (heavy) await(a, 5s);

    for (Client& client : clients_) {
      await(client, 1s);
      if (client.connection) leave(client, client.unanswered ? "gives up" : "leaves");
      listen_for(pause);
    }
  }

  const std::vector<Cue>& cues() const { return cues_; }
  bool all_answered() const { return std::ranges::none_of(clients_, &Client::unanswered); }

 private:
  // Keeps the clients' actions apart on the time axis.
  static constexpr std::chrono::milliseconds pause{20};

  void connect(Client& client, const os::Address& server) {
    add_cue(client, Entry::Phase::names_lane, "", fmt::format("client {}", client.letter));
    tell(client, "connects");
    attempt(client, [&] { client.connection.emplace(server, 1s); });
  }

  /// Returns whether it did: a client that still awaits a reply does not ask again.
  bool ask(Client& client, int n) {
    if (!client.connection || client.unanswered) return false;
    client.unanswered = true;
    add_cue(client, Entry::Phase::begins, "asking",
            fmt::format("client {} asks for fibonacci({})", client.letter, n));
    attempt(client, [&] { client.connection->send(fmt::format("{}\n", n), 1s); });
    return true;
  }

  void leave(Client& client, std::string_view how) {
    add_cue(client, Entry::Phase::ends, "", "");
    tell(client, how);
    client.connection.reset();
  }

  void await(const Client& client, Clock::duration patience) {
    const auto deadline = Clock::now() + patience;
    while (client.connection && client.unanswered && Clock::now() < deadline) listen_for(1ms);
    listen_for(pause);
  }

  void listen_for(Clock::duration duration) {
    const auto deadline = Clock::now() + duration;
    while (Clock::now() < deadline) {
      for (Client& client : clients_) {
        if (client.connection) attempt(client, [&] { take_reply(client); });
      }
      std::this_thread::sleep_for(100us);
    }
  }

  void take_reply(Client& client) {
    if (const std::optional<std::string> reply = client.connection->read_line(0s)) {
      // A server traces a write after making it, and the reply should not show before that.
      std::this_thread::sleep_for(200us);
      client.unanswered = false;
      add_cue(client, Entry::Phase::ends, "", "");
      tell(client, fmt::format("gets {:.40}", *reply));
    } else if (client.connection->ended()) {
      leave(client, "finds its connection closed");
    }
  }

  template <typename Action>
  void attempt(Client& client, Action action) {
    try {
      action();
    } catch (const std::system_error& error) {
      leave(client, "fails: " + error.code().message());
    }
  }

  void tell(const Client& client, std::string_view what) {
    add_cue(client, Entry::Phase::instant, "client",
            fmt::format("client {} {}", client.letter, what));
  }

  void add_cue(const Client& client, Entry::Phase phase, std::string category, std::string text) {
    const std::chrono::duration<double, std::micro> now = Clock::now() - start_;
    cues_.push_back({{phase, client.lane, now.count(), std::move(category), std::move(text)},
                     std::filesystem::file_size(trace_path_)});
  }

  std::string trace_path_;
  Clock::time_point start_ = Clock::now();
  std::array<Client, 3> clients_{{{'A', -3}, {'B', -2}, {'C', -1}}};
  std::vector<Cue> cues_;
};

/// For each cue, how many of the server's entries came before it.
std::vector<std::size_t> places_of(const std::vector<Cue>& cues, const std::vector<Entry>& entries,
                                   const std::string& trace_path) {
  // The file has a line of header and then a line an entry.
  std::ifstream file(trace_path);
  std::string line;
  std::getline(file, line);
  std::uintmax_t offset = line.size();
  std::size_t count = 0;

  constexpr std::size_t closing_brackets = 4;
  std::vector<std::size_t> places;
  for (const Cue& cue : cues) {
    for (; offset + closing_brackets < cue.trace_size && std::getline(file, line); ++count) {
      offset += line.size() + 1;
    }
    const bool spin_under_way = count < entries.size() && entries[count].category == "spins";
    places.push_back(std::min(count + (spin_under_way ? 1 : 0), entries.size()));
  }
  return places;
}

/// Puts the cues among the server's entries. Their order is exact, and their times are close: the
/// trace's clock is taken to be as far ahead as it can be with no effect before its cause.
std::vector<Entry> merge(const std::vector<Cue>& cues, const std::vector<Entry>& entries,
                         const std::string& trace_path) {
  const std::vector<std::size_t> places = places_of(cues, entries, trace_path);
  std::optional<double> lead;
  for (std::size_t index = 0; index < cues.size() && places[index] < entries.size(); ++index) {
    const double most = entries[places[index]].microseconds - cues[index].entry.microseconds;
    lead = std::min(lead.value_or(most), most);
  }

  std::vector<Entry> merged;
  auto next = entries.begin();
  for (std::size_t index = 0; index < cues.size(); ++index) {
    const auto place = entries.begin() + static_cast<std::ptrdiff_t>(places[index]);
    merged.insert(merged.end(), std::exchange(next, place), place);
    const double earliest = merged.empty() ? 0 : merged.back().microseconds;
    Entry& entry = merged.emplace_back(cues[index].entry);
    entry.microseconds = std::max(earliest, entry.microseconds + lead.value_or(0));
  }
  merged.insert(merged.end(), next, entries.end());
  return merged;
}

/// Returns what went wrong with the server; nothing if all went well.
std::string run_server(const Launch& launch, Scenario& scenario) try {
  const Server server(launch, 5s);
  scenario.play(server.address());
  if (const std::optional<int> code = server.wait(0s)) {
    return fmt::format("The server stopped by itself: {}.\n{:.600}",
                       *code > 128 ? ::strsignal(*code - 128) : fmt::format("exit code {}", *code),
                       server.errors());
  }
  server.signal(SIGINT);
  server.wait(1s);
  if (scenario.all_answered()) return "";
  return fmt::format("The server left a request unanswered: see what it did last.\n{:.600}",
                     server.errors());
} catch (const std::runtime_error& error) {
  return fmt::format("{:.600}", error.what());
}

}  // namespace

Trace record_scenario(std::vector<std::string> command) {
  // A file in memory leaves nothing behind, however we end.
  const os::Descriptor file(os::checked(::memfd_create("trace", MFD_CLOEXEC), "create a trace"));
  const std::string path = fmt::format("/proc/{}/fd/{}", ::getpid(), file.number());
  command.insert(command.end(), {"--port", "0", "--trace", path});

  Scenario scenario(path);
  std::string trouble = run_server({.command = command}, scenario);
  trouble.erase(trouble.find_last_not_of('\n') + 1);
  if (std::filesystem::file_size(path) == 0) {
    throw std::runtime_error(fmt::format("{} wrote no trace. {}", command.front(), trouble));
  }

  Trace trace = read_trace(path);
  trace.entries = merge(scenario.cues(), trace.entries, path);
  if (!trouble.empty()) trace.notices.push_back(trouble);
  return trace;
}

}  // namespace bench::timeline
