// The tutor is linked into the checked build of a learner's copy. It runs the exercise's own
// probes, and turns a failed probe, a crash or a hang into a report, which explain.sh prints.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// An exercise's probes.cpp defines this. It is run in place of `main`, by the argument --probes.
void run_probes();

namespace tutor {

struct Diagnosis {
  std::string title;
  std::string happened;
  std::string cause;
};

/// Return addresses, innermost first.
using Stack = std::vector<void*>;
Stack current_stack();

/// Writes the report and ends the program. The report leads with the learner's line in `where`.
[[noreturn]] void fail(const Diagnosis& diagnosis, const Stack& where = {});

/// Makes the file $TUTOR_REPORT.NAME, for the rest of the check to see. False if it was there.
bool leave_mark(std::string_view name);

/// Whether the program is running its probes, and not its own `main`.
bool is_probing();

/// Starts a probe, or its next step. A step must take well under a second.
void probe(std::string_view name, std::string_view what_i_do);
void step(std::string_view what_i_do);
/// What to say if this step never ends, or if an exception escapes from it.
void if_stuck(Diagnosis diagnosis);
void if_thrown(std::string_view cause);
/// The likely cause if it crashes on a dangling reference; on something missing, such as a null
/// pointer or an empty container; or on either. Each must be a string literal, or null for none.
void if_dangling(const char* cause);
void if_missing(const char* cause);
void if_crashed(const char* cause);
void expect(bool holds, const Diagnosis& otherwise);
void pass(std::string_view what_holds);

/// Whether the call throws a std::exception with this text.
bool throws(std::string_view what, const std::function<void()>& call);

/// Says that the program is not in an endless loop, however much CPU time it has used.
void note_progress();
/// While this is true, the main thread may compute for as long as it likes.
void allow_computing(bool allowed);

/// For a probe that forces a bad order on threads: called before each lock of a mutex and after
/// each unlock, on that thread. Set them only while no other thread runs.
inline std::function<void(const void* mutex)> before_lock;
inline std::function<void(const void* mutex)> after_unlock;
/// Returns when no other thread has anything left to do.
void wait_until_others_sleep();
inline thread_local int locks_taken = 0;  ///< How often this thread has locked a mutex.

/// From inside a handler: reports the exception, at the line that threw it.
[[noreturn]] void fail_with_exception(std::string_view title);

}  // namespace tutor
