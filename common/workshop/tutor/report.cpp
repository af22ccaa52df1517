// The start of a checked program, the probes' vocabulary, and the report.

#include "report.hpp"

#include <execinfo.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include <fmt/format.h>

[[gnu::weak]] void run_probes() {}

namespace tutor {
namespace {

struct Step {
  std::string doing;
  Diagnosis if_stuck;
  std::string if_thrown;
};

bool probing = false;
std::string running_probe;
Step running_step;
std::atomic<const char*> cause_if_dangling = nullptr;
std::atomic<const char*> cause_if_missing = nullptr;

}  // namespace

Stack current_stack() {
  Stack stack(48);
  stack.resize(::backtrace(stack.data(), static_cast<int>(stack.size())));
  return stack;
}

Report report_of(const Diagnosis& diagnosis, const Stack& where) {
  Report report{
      {"title", diagnosis.title}, {"happened", diagnosis.happened}, {"cause", diagnosis.cause}};
  // A return address may belong to the next line, and the byte before it never does.
  for (void* const address : where) {
    report["stack"] += fmt::format("{} ", fmt::ptr(static_cast<char*>(address) - 1));
  }
  return report;
}

void write(Report report) {
  report["probe"] = running_probe;
  report["did"] = running_step.doing;
  std::string text;
  for (auto& [name, value] : report) {
    std::ranges::replace(value, '\n', ' ');
    text += fmt::format("{}={}\n", name, value);
  }
  const char* const path = std::getenv("TUTOR_REPORT");
  const int file = path ? ::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600) : STDERR_FILENO;
  std::ignore = ::write(file, text.data(), text.size());
}

void fail(const Diagnosis& diagnosis, const Stack& where) {
  write(report_of(diagnosis, where));
  std::_Exit(1);
}

bool leave_mark(std::string_view name) {
  const char* const report = std::getenv("TUTOR_REPORT");
  if (report == nullptr) return true;
  return ::mknod(fmt::format("{}.{}", report, name).c_str(), S_IFREG | 0600, 0) == 0;
}

bool is_probing() { return probing; }

void probe(std::string_view name, std::string_view what_i_do) {
  running_probe = name;
  step(what_i_do);
}

void step(std::string_view what_i_do) {
  running_step = {.doing = std::string(what_i_do)};
  if_crashed(nullptr);
  note_progress();
}

void if_stuck(Diagnosis diagnosis) { running_step.if_stuck = std::move(diagnosis); }
void if_thrown(std::string_view cause) { running_step.if_thrown = cause; }
const Diagnosis& stuck_diagnosis() { return running_step.if_stuck; }
const std::string& thrown_cause() { return running_step.if_thrown; }

void expect(bool holds, const Diagnosis& otherwise) {
  if (!holds) fail(otherwise);
}

void pass(std::string_view what_holds) {
  fmt::print("ok    {:<17} {}\n", running_probe, what_holds);
  std::fflush(stdout);
}

bool throws(std::string_view what, const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    return error.what() == what;
  }
  return false;
}

void if_dangling(const char* cause) { cause_if_dangling = cause; }
void if_missing(const char* cause) { cause_if_missing = cause; }
void if_crashed(const char* cause) { cause_if_dangling = cause_if_missing = cause; }
const char* dangling_cause() { return cause_if_dangling; }
const char* missing_cause() { return cause_if_missing; }

}  // namespace tutor

// The linker's --wrap=main sends the call of `main` here.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int __real_main(int argc, char** argv);
extern "C" int __wrap_main(int argc, char** argv) {
  tutor::probing = argc == 2 && argv[1] == std::string_view("--probes");
  tutor::watch_for_crashes();
  tutor::watch_for_hangs();
  if (!tutor::probing) {
    const int code = __real_main(argc, argv);
    tutor::leave_mark(fmt::format("returned.{}", ::getpid()));
    return code;
  }
  try {
    run_probes();
  } catch (...) {
    tutor::fail_with_exception("an exception escaped");
  }
  // A program that exits early, with whatever code, has not passed.
  std::puts("end of probes");
  std::fflush(stdout);
  std::_Exit(0);
}
// NOLINTEND(readability-identifier-naming)
