// The Document, with edits at other times than main's. On the virtual clock, the time of each save
// tells which timer caused it.

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include <fmt/ranges.h>

#include "autosave.cpp"
#include "tutor/tutor.hpp"

namespace probes {
namespace {

using namespace tutor;
using Lines = std::vector<std::string>;

/// What a document prints if it is edited at these times, in milliseconds.
Lines saves_for(const std::vector<int>& edits) {
  std::fflush(stdout);
  const int real_output = ::dup(STDOUT_FILENO);
  const int file = ::memfd_create("saves", 0);
  ::dup2(file, STDOUT_FILENO);
  {
    VirtualClock clock;
    Loop loop({.clock = &clock});
    Document document;
    for (const int time : edits) loop.after(time * 1ms, [&] { document.edit(); }).detach();
    loop.after((edits.back() + 60'000) * 1ms, [&] { loop.stop(); }).detach();
    loop.run();
  }
  std::fflush(stdout);
  ::dup2(real_output, STDOUT_FILENO);
  Lines lines;
  std::ifstream text(fmt::format("/proc/self/fd/{}", file));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

std::string save(int time, int edits) {
  return fmt::format("{} s: saved {} edits", time / 1000, edits);
}

Lines saves_due(const std::vector<int>& edits) {
  Lines lines;
  for (std::size_t first = 0, next = 0; first < edits.size(); first = next) {
    int due = edits[first] + 2000;
    for (; next < edits.size() && edits[next] < due; ++next) {
      due = std::min(edits[next] + 2000, edits[first] + 5000);
    }
    lines.push_back(save(due, static_cast<int>(next - first)));
  }
  return lines;
}

std::string printed(Lines lines) {
  if (lines.size() > 5) lines.resize(5);
  return lines.empty() ? "It printed nothing."
                       : fmt::format("It printed: {}.", fmt::join(lines, " | "));
}

void expect_saves(const std::vector<int>& edits, const char* title, const char* cause) {
  const Lines saves = saves_for(edits);
  const Lines due = saves_due(edits);
  if (saves == due) return;
  const auto [got, wanted] = std::ranges::mismatch(saves, due);
  const std::string seen = fmt::format("{} I expected: {}.", printed({got, saves.end()}),
                                       wanted == due.end() ? "no more" : *wanted);
  if (got != saves.end() && got->ends_with("saved 0 edits")) {
    fail({"a timer fires after its edits are saved", seen,
          "Whichever timer fires first, the other is still set. Keep both Handles, and cancel both "
          "in cancel_timers."});
  }
  fail({title, seen, cause});
}

void pausing() {
  probe("pause", "I made one edit, at 10 s, which should be saved at 12 s.");
  const Lines saves = saves_for({10'000});
  expect(!saves.empty(), {"no timer ever fires", printed(saves),
                          "Set a timer with loop_.after whose callback calls save, and keep its "
                          "Handle in a member: a Handle cancels its timer when it is destroyed."});
  expect(saves[0] != save(10'000, 1), {"the save does not wait", printed(saves),
                                       "schedule_save should not save. Have loop_.after call save "
                                       "2 s later, and keep its Handle in pause_."});
  expect(saves[0].ends_with(" saved 1 edits"),
         {"the saves do not follow the edits", printed(saves),
          "Leave the printing to save, and have the timers call that."});
  expect(saves[0] != save(15'000, 1), {"only the 5 s timer fires", printed(saves),
                                       "Keep the 2 s timer's Handle in pause_. A Handle that is "
                                       "destroyed or overwritten cancels its timer."});
  expect_saves(
      {10'000}, "the save comes at the wrong time",
      "Each edit should set pause_ to a one-shot timer of 2 s. deadline_ is for the other timer.");
  step("I made edits at 20 s and 21 s, which should give one save, at 23 s.");
  expect_saves({20'000, 21'000}, "an edit does not restart the pause",
               "Each edit must replace the timer. Assigning to pause_ cancels the old one; a "
               "detached one goes on.");
  pass("a burst of edits is saved once, 2 s after the last");
}

void deadline() {
  probe("deadline",
        "I made an edit every 1.5 s from 30 s to 36 s, which should give saves at 35 s and 38 s.");
  expect_saves({30'000, 31'500, 33'000, 34'500, 36'000}, "steady typing is not saved in time",
               "deadline_ counts 5 s from the first unsaved edit. Set it only if it is not "
               "active(), or each edit moves it.");
  pass("steady typing is saved after 5 s");
}

void leftovers() {
  probe("leftovers", "I made 200 edits, with gaps of all sizes.");
  std::minstd_rand random;
  std::vector<int> edits{0};
  // Each gap has one odd millisecond, so no edit comes at the same moment as a save.
  while (edits.size() < 200)
    edits.push_back(edits.back() + 1 + 100 * static_cast<int>(1 + random() % 24));
  expect_saves(edits, "a later save comes at the wrong time",
               "A save must cancel both timers, and the next edit must start both afresh.");
  pass("a save leaves no timer behind");
}

}  // namespace
}  // namespace probes

void run_probes() {
  probes::pausing();
  probes::deadline();
  probes::leftovers();
}
