#include <fibbench/timeline/recording.hpp>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <fibloop/trace/trace.hpp>

namespace bench::timeline {
namespace {

struct SocketMention {
  int number = 0;
  std::size_t end = 0;  // Where its number ends in the text.
};

std::optional<SocketMention> find_socket(std::string_view text) {
  constexpr std::string_view word = " socket ";
  const std::size_t start = text.find(word);
  if (start == std::string_view::npos) return std::nullopt;
  SocketMention mention;
  const auto [end, error] =
      std::from_chars(text.data() + start + word.size(), text.data() + text.size(), mention.number);
  if (error != std::errc{}) return std::nullopt;
  mention.end = end - text.data();
  return mention;
}

/// The text between `before` and a final `after`. Empty if either is missing.
std::string between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos || !text.ends_with(after)) return "";
  text.remove_prefix(start + before.size());
  return std::string(text.substr(0, text.rfind(after)));
}

/// The job that a stage or the runtime hands over, as its worker will name it; or nothing.
std::string job_in(std::string_view text) {
  return between(text, " hands ", " to a worker") + between(text, " queues ", " for a worker");
}

}  // namespace

void Recording::add(Entry entry) {
  if (entry.category == "spins") return add_spin(std::move(entry));
  if (entry.category == "full") {
    notices.emplace_back("The trace reached its size cap, so later events are missing.");
  }
  if (const auto spin = std::exchange(spin_, std::nullopt)) {
    insert({Entry::Phase::ends, entries_[*spin].lane, entry.microseconds});
  }
  server_time_ = entry.microseconds;
  name_client(entry);
  insert(std::move(entry));
}

// A trace reports a spin when it ends, and each second until then. Here it is one span.
void Recording::add_spin(Entry entry) {
  if (!spin_) {
    entry.phase = Entry::Phase::begins;
    entry.microseconds = server_time_;
    spin_ = insert(std::move(entry));
  } else {
    Entry& spin = entries_[*spin_];
    spin.count += entry.count;
    spin.text = fibloop::trace::describe({fibloop::trace::Kind::spins, 0, "", spin.count});
    if (*spin_ < published_) {
      insert({Entry::Phase::rewords, spin.lane, entry.microseconds, "", spin.text});
    }
  }
}

std::size_t Recording::insert(Entry entry) {
  std::size_t place = entries_.size();
  while (place > published_ && entries_[place - 1].microseconds > entry.microseconds &&
         entries_[place - 1].lane != entry.lane) {
    --place;
  }
  if (place > 0)
    entry.microseconds = std::max(entry.microseconds, entries_[place - 1].microseconds);
  entries_.insert(entries_.begin() + static_cast<std::ptrdiff_t>(place), std::move(entry));
  return place;
}

void Recording::name_client(Entry& entry) {
  if (entry.phase == Entry::Phase::ends) return;
  if (entry.text.starts_with("worker ")) return follow_job(entry);
  std::string& served = lane_clients_[entry.lane];
  if (entry.phase == Entry::Phase::names_lane) {
    // A task, watcher or timer is there for the client whose turn made it. A thread is for all.
    if (view == View::tasks) served = client_being_served_;
    return;
  }

  const std::optional<SocketMention> socket = find_socket(entry.text);
  if (socket && entry.text.find(" accepts a connection ") != std::string::npos) {
    entry.client = socket_clients_[socket->number] = accept_client();
  } else if (socket) {
    entry.client = served = socket_clients_[socket->number];
  } else if (entry.category == "polling" ||
             (view == View::threads && entry.category == "waiting")) {
    served.clear();
  } else {
    entry.client = served;
  }
  if (socket && !entry.client.empty()) {
    entry.text.insert(socket->end, fmt::format(" (client {})", entry.client));
  }

  if (entry.category == "running" || entry.category == "note" || entry.category == "polling") {
    client_being_served_ = entry.client;
  }
  if (const auto job = job_in(entry.text); !job.empty()) job_clients_.emplace(job, entry.client);
  // The scheduler goes from one client's callback to another's, and does not say so.
  if (entry.category == "ends" || entry.lane == 0) lane_clients_.erase(entry.lane);
}

/// A worker serves the client for whom its job was handed over.
void Recording::follow_job(Entry& entry) {
  std::string& served = lane_clients_[entry.lane];
  if (entry.category == "waiting") served.clear();
  if (entry.category == "working") {
    const auto [first, end] = job_clients_.equal_range(between(entry.text + '\n', " runs ", "\n"));
    if (first != end) served = job_clients_.extract(first).mapped();
  }
  entry.client = served;
}

std::string Recording::accept_client() {
  if (backlog_.empty()) return client_name(-++clients_);  // A client that we did not start.
  std::string name = std::move(backlog_.front());
  backlog_.pop_front();
  return name;
}

std::int64_t Recording::add_client() {
  const std::int64_t lane = -++clients_;
  if (view != View::clients) backlog_.push_back(client_name(lane));
  return lane;
}

std::string Recording::client_name(std::int64_t lane) {
  const std::int64_t number = -lane;
  return number <= 26 ? std::string(1, static_cast<char>('A' + number - 1))
                      : std::to_string(number);
}

void Recording::add_cue(Entry entry) {
  if (!entries_.empty()) {
    entry.microseconds = std::max(entry.microseconds, entries_.back().microseconds);
  }
  entry.client = client_name(entry.lane);
  entries_.push_back(std::move(entry));
}

std::span<const Entry> Recording::publish(std::size_t first) {
  published_ = entries_.size();
  return std::span(entries_).subspan(std::min(first, entries_.size()));
}

void Recording::keep_last(std::size_t count) {
  if (entries_.size() <= count) return;
  const std::size_t cut = entries_.size() - count;
  std::map<std::int64_t, std::size_t> open_spans;
  for (std::size_t index = 0; index < cut; ++index) {
    const Entry& entry = entries_[index];
    if (entry.phase == Entry::Phase::begins) open_spans[entry.lane] = index;
    if (entry.phase == Entry::Phase::ends) open_spans.erase(entry.lane);
  }
  std::set<std::int64_t> named{0};  // The scheduler has no span while a task runs.
  for (const Entry& entry : std::span(entries_).subspan(cut)) named.insert(entry.lane);

  std::vector<Entry> kept;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    const auto span = open_spans.find(entry.lane);
    const bool is_open = span != open_spans.end();
    const bool names = entry.phase == Entry::Phase::names_lane;
    if (index >= cut || (is_open && span->second == index) ||
        (names && (is_open || named.contains(entry.lane)))) {
      if (spin_ == index) spin_ = kept.size();
      kept.push_back(std::move(entry));
    }
  }
  entries_ = std::move(kept);
  published_ = 0;
}

}  // namespace bench::timeline
