#include <fibbench/timeline/scenario.hpp>

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include <fibbench/timeline/client.hpp>

namespace bench::timeline {
namespace {

using namespace std::chrono_literals;

class Scenario {
 public:
  explicit Scenario(Recorder& recorder) : recorder_(recorder) {}

  void play() {
    listen_for(pause);
    Client& a = connect();
    listen_for(pause);
    ask(a, 10);
    await(a, 1s);

    Client& b = connect();  // Stage 1 does not notice it while A stays.
    listen_for(pause);
    ask(b, 12);
    await(b, 150ms);

    const bool heavy = ask(a, recorder_.slow_n());  // While this holds the thread, work piles up.
    listen_for(pause);
    ask(b, 5);
    ask(connect(), 7);
    if (heavy) await(a, 10s);

    for (Client& client : clients_) {
      await(client, 1s);
      client.leave();
      listen_for(pause);
    }
  }

  bool all_answered() const { return std::ranges::none_of(clients_, &Client::unanswered); }

 private:
  // Keeps the clients' actions apart on the time axis.
  static constexpr std::chrono::milliseconds pause{20};

  Client& connect() { return clients_.emplace_back(recorder_); }

  /// Returns whether it did: a client that still awaits a reply does not ask again.
  static bool ask(Client& client, int n) {
    if (!client.connected() || client.unanswered()) return false;
    client.ask(n);
    client.exchange();
    return true;
  }

  void await(const Client& client, Clock::duration patience) {
    const auto deadline = Clock::now() + patience;
    while (client.connected() && client.unanswered() && Clock::now() < deadline) listen_for(1ms);
    listen_for(pause);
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

Recording record_scenario(const Target& target) {
  Recorder recorder(target);
  Scenario scenario(recorder);
  scenario.play();
  if (!recorder.notice_ending() && !scenario.all_answered()) {
    recorder.notice_with_errors("The server left a request unanswered: see what it did last.");
  }
  return std::move(recorder.recording());
}

}  // namespace bench::timeline
