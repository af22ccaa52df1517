// The clients of a server that is watched live: those that the page's buttons work, and those that
// people type into.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>

#include <fibbench/timeline/client.hpp>

namespace bench::timeline {

/// People connect to us and we pass their bytes on, which is how they too get lanes.
class Audience {
 public:
  Audience(Recorder& recorder, fibloop::os::Socket listener)
      : recorder_(recorder), listener_(std::move(listener)) {}

  int port() const { return listener_.local_address().port(); }

  /// Moves whatever bytes can be moved. Call it often.
  void exchange();

  /// Does what a button says. Throws http::Refusal if there is no such action or client.
  void press(std::string_view action, std::string_view client);

  /// The clients that have buttons: the `clients` of live.js's `News`.
  std::string buttons_json() const;

 private:
  struct Member {
    explicit Member(Recorder& recorder) : client(recorder) {}

    Client client;
    std::optional<fibloop::os::Socket> terminal;  // Of the person who types, if one does.
    std::string unshown;                          // Replies on their way there.
  };

  static void relay(Member& member);

  Recorder& recorder_;
  fibloop::os::Socket listener_;
  std::list<Member> members_;
};

}  // namespace bench::timeline
