// What a server and its clients did, in order: all that a timeline shows.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bench::timeline {

/// One element of a trace's "traceEvents", or something like it from another witness.
struct Entry {
  enum class Phase : char {
    names_lane = 'M',
    begins = 'B',
    ends = 'E',
    instant = 'i',
    rewords = 'R',  ///< Gives the lane's open span a new text. No trace has this.
  };

  Phase phase;
  std::int64_t lane;  ///< The scheduler's is 0. Clients have negative ones.
  double microseconds;
  std::string category;
  std::string text;
  std::string calls;        ///< Where it happened, as a trace writes that.
  std::uint64_t count = 1;  ///< How many turns a `spins` stands for.
  std::string client;       ///< Whom it concerns, such as "A".
};

/// The program to whose file the addresses in `Entry::calls` refer.
struct Program {
  std::string path;
  std::int64_t built = 0;  ///< The file's modification time then, in seconds.
};

/// What is known of the server: its own trace, its system calls, or nothing.
enum class View { tasks, threads, clients };

class Recording {
 public:
  /// Puts an entry of the server's in its place, and names the client beside each socket in it.
  void add(Entry entry);

  /// Gives a client that is about to connect its lane. The server will accept them in this order.
  std::int64_t add_client();
  /// "A" to "Z", and then numbers.
  static std::string client_name(std::int64_t lane);
  /// Appends something that a client did or saw.
  void add_cue(Entry entry);

  /// Hands out the entries from `first` on. An entry that is added later will not go before them.
  std::span<const Entry> publish(std::size_t first = 0);
  std::size_t size() const { return entries_.size(); }

  /// Keeps the last `count` entries. Of the older ones it keeps only lanes' names and open spans.
  void keep_last(std::size_t count);

  std::string title;
  View view = View::tasks;
  Program program;
  double opened = 0;    ///< When its times start, in microseconds on the steady clock.
  double complete = 0;  ///< Until when it has all that happened, if that is after its last entry.
  std::vector<std::string> notices;  ///< What a reader should know first, such as a crash.

 private:
  void add_spin(Entry entry);
  std::size_t insert(Entry entry);
  void name_client(Entry& entry);
  void follow_job(Entry& entry);
  std::string accept_client();

  std::vector<Entry> entries_;
  std::size_t published_ = 0;
  double server_time_ = 0;           // When the server's latest entry happened.
  std::optional<std::size_t> spin_;  // The entry of the spin that is under way.
  std::int64_t clients_ = 0;         // How many clients have been named.
  std::deque<std::string> backlog_;  // Clients that have connected, and are not yet accepted.
  std::map<int, std::string> socket_clients_;
  std::map<std::int64_t, std::string> lane_clients_;
  std::string client_being_served_;
  std::multimap<std::string, std::string> job_clients_;  // Of the jobs that no worker has begun.
};

}  // namespace bench::timeline
