// Says what kind of crash it was, from the hooks of the sanitizers and of the standard library.

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <sstream>

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include "report.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void __asan_set_error_report_callback(void (*callback)(const char* text));
void __ubsan_get_current_report_data(const char** kind, const char** message, const char** file,
                                     unsigned* line, unsigned* column, char** address);
}
// NOLINTEND(readability-identifier-naming)

namespace tutor {
namespace {

/// What it means if the crash's own description has this text. The first match counts.
struct Meaning {
  std::string_view text;
  const char* title;
  const char* cause;
  const char* (*better_cause)() = nullptr;  ///< What the running step may know about this kind.
};

constexpr const char* outlived =
    "A reference, a pointer or a view has outlived its object. A callback that runs later must own "
    "what it uses, and an element is gone once it is erased or popped.";
constexpr const char* no_object =
    "Something here holds no object: it was never given one, or it has been moved from.";
constexpr const char* empty_optional =
    "An optional holds nothing when there was nothing to give. Test it before you use its value.";
constexpr const char* no_element =
    "The code here counts on an element. Look at what should have put one in before.";
constexpr const char* past_the_end =
    "An index, a count or an iterator is past the end. Was the container changed on the way?";

constexpr Meaning meanings[] = {
    {"heap-use-after-free", "memory is used after it was freed", outlived, dangling_cause},
    {"stack-use-after", "a local variable is used after its scope has ended", outlived,
     dangling_cause},
    {"double-free", "memory is freed twice", "Two owners release the same thing.", dangling_cause},
    {"stack-overflow", "the stack overflowed", "A recursion has no end, or a local is too large."},
    {"buffer-overflow", "memory is used outside its object", past_the_end},
    {"_M_is_engaged", "an empty optional is used", empty_optional, missing_cause},
    {"bad optional access", "an empty optional is used", empty_optional, missing_cause},
    {"_Node_handle", "an empty node is used",
     "extract gives an empty node if the map has no such key. Was it taken out already, or was it "
     "never put in?",
     missing_cause},
    {"empty()", "an element is taken from an empty container", no_element, missing_cause},
    {"__first != __last", "an element is taken from an empty container", no_element, missing_cause},
    {"_M_len", "a view is cut beyond its end", "More bytes are dropped from it than it has left."},
    {"size()", "an index is out of range", past_the_end},
    {"bad_function_call", "an empty callback is called",
     "A std::function is empty if it was never set or has been moved from. Test it first.",
     missing_cause},
    {"two tasks wait for one socket", "the waiting area still holds a task for this socket",
     "A task that is woken must leave the waiting area: moving it out leaves the entry there, so "
     "erase or extract that. And each task must wait for its own socket."},
    {"outside a fiber", "suspend is called where no fiber runs",
     "Only a task can wait. The loop's callbacks run outside any task, and must return at once."},
    {"Interrupted system call", "an interrupted wait is taken for an error",
     "A wait that fails with EINTR was only cut short by a signal. Report no sockets, and go on."},
    {"pointer()", "a null pointer is used", no_object, missing_cause},
    {"nullptr", "a null pointer is used", no_object, missing_cause},
    {"null pointer", "a null pointer is used", no_object, missing_cause},
    {"zero page", "a null pointer is used", no_object, missing_cause},
};

/// Explains a crash from its description. `known` has the cause that the probe expects, if any.
Diagnosis diagnose(std::string_view description, Diagnosis known) {
  const auto meaning = std::ranges::find_if(meanings, [&](const Meaning& candidate) {
    return description.find(candidate.text) != std::string_view::npos;
  });
  if (meaning == std::end(meanings)) {
    if (known.cause.empty() && missing_cause()) known.cause = missing_cause();
    return known;
  }
  known.title = meaning->title;
  if (!meaning->better_cause) {
    known.cause = meaning->cause;
  } else if (known.cause.empty()) {
    known.cause = meaning->better_cause() ? meaning->better_cause() : meaning->cause;
  }
  return known;
}

[[noreturn]] void fail_here(std::string_view description, std::string happened) {
  fail(diagnose(description, {"the program crashed", std::move(happened)}), current_stack());
}

/// AddressSanitizer's text has a stack for the access, and may have one for the release.
void on_address_error(const char* text) {
  std::string summary;
  Report stacks;
  std::string section = "stack";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string first;
    std::string second;
    std::string third;
    std::istringstream(line) >> first >> second >> third;
    if (first.starts_with('#')) stacks[section] += second + ' ';
    if (first.empty() && stacks.contains(section)) section = "other";
    if (first == "freed") section = "freed";
    if (first == "SUMMARY:") summary = third;
  }
  const bool at_null = std::string_view(text).find("zero page") != std::string_view::npos;
  Report report = report_of(
      diagnose(at_null ? "zero page" : summary,
               {"the program crashed", fmt::format("AddressSanitizer reports: {}.", summary)}),
      {});
  report["stack"] = stacks["stack"];
  report["freed"] = stacks["freed"];
  write(report);
}

// Not a Stack, which would be destroyed at the thread's end, before its last throw.
thread_local std::array<void*, 48> throwing_stack;
thread_local int throwing_depth = 0;

}  // namespace

void fail_with_exception(std::string_view title) {
  const Stack where(throwing_stack.begin(), throwing_stack.begin() + throwing_depth);
  std::string happened;
  try {
    throw;
  } catch (const std::exception& error) {
    happened = fmt::format("It says: {}.", error.what());
  } catch (...) {
    happened = fmt::format("Its type is {}, which is no std::exception.",
                           boost::core::demangle(abi::__cxa_current_exception_type()->name()));
  }
  fail(diagnose(happened, {std::string(title), happened, thrown_cause()}), where);
}

void watch_for_crashes() {
  current_stack();  // The first call loads the unwinder, which a signal handler must not do.
  __asan_set_error_report_callback(on_address_error);
  std::set_terminate([] {
    if (std::current_exception()) fail_with_exception("nothing catches an exception");
    fail_here("", "std::terminate was called, as by destroying a thread that was not joined.");
  });
}

}  // namespace tutor

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

const char* __asan_default_options() {
  return "symbolize=0:detect_leaks=0:handle_abort=1:handle_sigill=1:quarantine_size_mb=16:"
         "malloc_context_size=16";
}

void __ubsan_on_report() {
  const char* kind = nullptr;
  const char* message = nullptr;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  tutor::fail_here(message, fmt::format("The behaviour is undefined: {:.120}.", message));
}

// Every throw starts with this call, even one inside the standard library.
void* __cxa_allocate_exception(std::size_t size) noexcept {
  static void* const real = ::dlsym(RTLD_NEXT, "__cxa_allocate_exception");
  tutor::throwing_depth = ::backtrace(tutor::throwing_stack.data(), tutor::throwing_stack.size());
  return reinterpret_cast<void* (*)(std::size_t)>(real)(size);
}

void __wrap___assert_fail(const char* condition, const char*, unsigned, const char*) {
  tutor::fail_here(condition, fmt::format("An assertion failed: {}.", condition));
}

// std::__glibcxx_assert_fail, which _GLIBCXX_ASSERTIONS calls.
void __wrap__ZSt21__glibcxx_assert_failPKciS0_S0_(const char*, int, const char* function,
                                                  const char* condition) {
  const bool of_node = std::string_view(function).find("_Node_handle") != std::string_view::npos;
  tutor::fail_here(of_node ? "_Node_handle" : condition,
                   fmt::format("A check in the standard library failed: {}.", condition));
}
}
// NOLINTEND(readability-identifier-naming)
