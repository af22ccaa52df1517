#include <fibbench/timeline/live/audience.hpp>

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibloop/http/message.hpp>

namespace bench::timeline {
namespace {

using fibloop::http::Refusal;

constexpr std::size_t most_members = 64;

}  // namespace

void Audience::exchange() {
  while (members_.size() < most_members) {
    std::optional<fibloop::os::Socket> terminal = listener_.try_accept();
    if (!terminal) break;
    members_.emplace_back(recorder_).terminal = std::move(terminal);
  }
  for (Member& member : members_) {
    if (member.terminal) {
      relay(member);
    } else {
      member.client.exchange();
    }
  }
  members_.remove_if(
      [](const Member& member) { return !member.client.connected() && member.unshown.empty(); });
}

// Neither side is read while the other has bytes to take, so nothing piles up here.
void Audience::relay(Member& member) try {
  Client& client = member.client;
  if (!client.has_unsent()) {
    const std::optional<std::string> typed = member.terminal->try_read();
    if (typed && typed->empty()) client.finish();
    if (typed) client.send(*typed);
  }
  if (member.unshown.empty()) member.unshown = client.exchange();
  if (!member.unshown.empty()) member.unshown.erase(0, member.terminal->try_write(member.unshown));
} catch (const std::system_error&) {
  member.client.leave();
  member.unshown.clear();
}

void Audience::press(std::string_view action, std::string_view client) {
  if (action == "connect") {
    if (members_.size() >= most_members) {
      throw Refusal(409, fmt::format("At most {} clients can be connected.", most_members));
    }
    members_.emplace_back(recorder_);
    return;
  }

  const auto member = std::ranges::find_if(members_, [&](const Member& candidate) {
    return !candidate.terminal && candidate.client.name() == client;
  });
  if (member == members_.end()) throw Refusal(404, "That client has left.");
  if (action == "ask") {
    member->client.ask({10});
  } else if (action == "ask-heavy") {
    // Some thirty times as long as in a recording, which leaves time to press another button.
    member->client.ask({std::min(recorder_.slow_n() + 7, 45)});
  } else if (action == "stop-reading") {
    member->client.stop_reading();
  } else if (action == "read-again") {
    member->client.read_again();
  } else if (action == "leave") {
    member->client.leave();
  } else {
    throw Refusal(404, "There is no such action.");
  }
}

std::string Audience::buttons_json() const {
  std::vector<std::string> clients;
  for (const auto& [client, terminal, unshown] : members_) {
    if (terminal || !client.connected()) continue;
    clients.push_back(
        fmt::format(R"({{"name":"{}","reading":{}}})", client.name(), client.reading()));
  }
  return fmt::format("[{}]", fmt::join(clients, ","));
}

}  // namespace bench::timeline
