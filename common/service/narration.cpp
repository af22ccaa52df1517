#include <service/narration.hpp>

#include <atomic>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <system_error>

#include <fibloop/trace/fold.hpp>
#include <fibloop/trace/trace_file.hpp>
#include <service/log.hpp>

namespace service {
namespace trace = fibloop::trace;

namespace {

/// Passes events to standard error and to the trace file. Any thread may call it.
class Narrator {
 public:
  Narrator(bool narrate, const std::string& trace_file) : narrate_(narrate) {
    if (!trace_file.empty()) file_.emplace(trace_file);
  }

  void tell(const trace::Event& event) {
    const std::scoped_lock lock(mutex_);
    if (narrate_) log(trace::describe(event));
    if (file_) file_->record(event);
  }

 private:
  std::mutex mutex_;
  bool narrate_;
  std::optional<trace::TraceFile> file_;
};

std::optional<Narrator> narrator;

/// Only the loop's thread has the trace hook, so a worker calls the narrator directly.
bool is_traced_worker() { return narrator && !trace::enabled(); }

trace::Event event_of_worker(std::uint64_t number, trace::Kind kind, std::string detail) {
  constexpr trace::TaskId beyond_any_task = 1'000'000'000;
  return {.kind = kind,
          .task = beyond_any_task + number,
          .detail = std::move(detail),
          .noun = "worker",
          .calls = {trace::backtrace()},
          .number = number};
}

void tell_of_this_worker(trace::Kind kind, std::string detail) {
  static std::atomic<std::uint64_t> workers = 0;
  thread_local std::uint64_t number = 0;
  if (number == 0) {
    number = ++workers;
    narrator->tell(event_of_worker(number, trace::Kind::spawned, ""));
  }
  narrator->tell(event_of_worker(number, kind, std::move(detail)));
}

}  // namespace

void start_narration(bool narrate, const std::string& trace_file) try {
  narrator.emplace(narrate, trace_file);
  trace::set_hook(trace::Fold([](const trace::Event& event) { narrator->tell(event); }));
} catch (const std::system_error& error) {
  throw std::runtime_error(fmt::format(
      "cannot {}; give --trace an ordinary file in a folder that you can write", error.what()));
}

std::function<void()> traced_timer(std::chrono::nanoseconds delay, std::function<void()> callback) {
  if (!trace::enabled()) return callback;
  const auto milliseconds = delay / std::chrono::milliseconds(1);
  trace::note("sets a timer of {} ms", milliseconds);
  return [milliseconds, callback = std::move(callback)] {
    trace::note("fires a timer of {} ms", milliseconds);
    callback();
  };
}

TracedJob::TracedJob(int n) {
  if (is_traced_worker()) tell_of_this_worker(trace::Kind::runs, fmt::format("fibonacci({})", n));
}

TracedJob::~TracedJob() {
  if (is_traced_worker()) tell_of_this_worker(trace::Kind::waits, "for a job");
}

void TracedJob::gives_up() const {
  if (is_traced_worker())
    tell_of_this_worker(trace::Kind::note, "sees its stop token, and gives up");
}

}  // namespace service
