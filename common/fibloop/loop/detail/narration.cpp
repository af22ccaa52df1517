#include <fibloop/loop/detail/narration.hpp>

#include <fibloop/trace/trace.hpp>

namespace fibloop::detail {
namespace {

void narrate_wait(const Registration& entry, Duration delay) {
  if (entry.source == Source::timer) {
    trace::emit(trace::Kind::waits, entry.id, "{:.1f} ms",
                std::chrono::duration<double, std::milli>(delay).count());
  } else if (entry.source == Source::signal) {
    trace::emit(trace::Kind::waits, entry.id, "for signal {}", entry.subject.signal);
  } else if (entry.source == Source::error_watcher) {
    trace::emit(trace::Kind::waits, entry.id, "for a reset of socket {}", entry.subject.descriptor);
  } else {
    const bool reads = entry.source == Source::reader;
    trace::waits(entry.id, reads ? os::Direction::read : os::Direction::write,
                 entry.subject.descriptor);
  }
}

}  // namespace

void narrate_added(const Registration& entry, Duration delay) {
  trace::introduce(entry.id, describe(entry.source).substr(std::string_view("a ").size()));
  narrate_wait(entry, delay);
}

void narrate_turn_end(std::uint64_t id, const Registration* kept) {
  if (kept == nullptr) {
    trace::ends(id);
  } else {
    narrate_wait(*kept, kept->source == Source::timer ? kept->subject.interval : Duration{});
  }
}

}  // namespace fibloop::detail
