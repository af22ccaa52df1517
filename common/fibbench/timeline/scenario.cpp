#include <fibbench/timeline/scenario.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <thread>
#include <utility>

#include <fibbench/timeline/client.hpp>

namespace bench::timeline {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds delay{30};
// Keeps the clients' actions apart on the time axis.
constexpr std::chrono::milliseconds pause{20};

class Scenario {
 public:
  explicit Scenario(Recorder& recorder) : recorder_(recorder) { listen_for(pause); }

  void play(int stage) {
    if (stage <= 5) {
      play_three_clients();
    } else {
      play_two_clients(stage);
    }
    see_clients_off();
  }

  bool all_answered() const { return std::ranges::none_of(clients_, &Client::unanswered); }

 private:
  /// Stages 1 to 5 differ in whether B is heard while A is silent, and at what cost.
  void play_three_clients() {
    Client& a = connect();
    ask(a, {10});
    await(a, 1s);

    Client& b = connect();  // Stage 1 does not notice it while A stays.
    ask(b, {12});
    await(b, 150ms);

    const bool heavy = ask(a, {recorder_.slow_n()});  // While it has the thread, work piles up.
    listen_for(pause);
    ask(b, {5});
    ask(clients_.emplace_back(recorder_), {7});
    if (heavy) await(a, 10s);
  }

  /// Each stage's idea comes first, and then its wall.
  void play_two_clients(int stage) {
    Client& a = connect();
    Client& b = connect();
    const int slow = recorder_.slow_n();
    if (stage <= 8) play_batch(a, b);
    if (stage <= 9) play_slow_request(a, b, slow);
    if (stage >= 9) play_crash(a, std::min(slow + 3, 45));
  }

  /// Stages 6 to 8 differ in how long A's batch takes, and in how many writes.
  void play_batch(Client& a, Client& b) {
    ask(a, {10, 11, 12});
    listen_for(delay / 2);
    ask(b, {5});
    await(a, 1s);
    await(b, 1s);
  }

  /// Until stage 9, B waits while A's request is computed.
  void play_slow_request(Client& a, Client& b, int slow) {
    if (!ask(a, {slow})) return;
    await_computation();
    ask(b, {7});
    await(a, 10s);
    await(b, 1s);
  }

  /// Stage 9 finishes the job of a client that has gone, and stage 10 cancels it.
  void play_crash(Client& a, int slow) {
    if (!ask(a, {10, slow})) return;
    await_computation();
    a.crash();
    recorder_.server().wait_until_it_rests();
  }

  void see_clients_off() {
    for (Client& client : clients_) {
      await(client, 1s);
      client.leave();
      listen_for(pause);
    }
  }

  Client& connect() {
    Client& client = clients_.emplace_back(recorder_);
    listen_for(pause);
    return client;
  }

  /// Returns whether it did: a client that still awaits a reply does not ask again.
  static bool ask(Client& client, const std::vector<int>& numbers) {
    if (!client.connected() || client.unanswered()) return false;
    client.ask(numbers);
    client.exchange();
    return true;
  }

  void await(const Client& client, Clock::duration patience) {
    listen_until([&] { return !client.connected() || !client.unanswered(); }, patience);
    listen_for(pause);
  }

  void await_computation() {
    const check::Subject& server = recorder_.server();
    listen_until([&, before = server.cpu()] { return server.cpu() - before > pause; }, 2s);
  }

  void listen_until(const std::function<bool()>& done, Clock::duration patience) {
    const auto deadline = Clock::now() + patience;
    while (!done() && Clock::now() < deadline) listen_for(1ms);
  }

  void listen_for(Clock::duration duration) {
    const auto deadline = Clock::now() + duration;
    while (Clock::now() < deadline) {
      for (Client& client : clients_) client.exchange();
      recorder_.catch_up();
      std::this_thread::sleep_for(100us);
    }
  }

  Recorder& recorder_;
  std::deque<Client> clients_;
};

}  // namespace

Recording record_scenario(Target target, int stage) {
  const auto sets_delay = [](const std::string& word) { return word.starts_with("--delay-ms"); };
  if (stage >= 6 && std::ranges::none_of(target.command, sets_delay)) {
    target.command.insert(target.command.end(), {"--delay-ms", std::to_string(delay.count())});
  }
  Recorder recorder(target);
  Scenario scenario(recorder);
  scenario.play(stage);
  if (!recorder.notice_ending() && !scenario.all_answered()) {
    recorder.notice_with_errors("The server left a request unanswered: see what it did last.");
  }
  return std::move(recorder.recording());
}

}  // namespace bench::timeline
