// The Fiber, with other functions than main's.

#include <memory>

#include <fmt/format.h>

#include "main.cpp"
#include "tutor/tutor.hpp"

namespace probes {
namespace {

using namespace tutor;

constexpr const char* used_once =
    "A place can be used once. Each jump returns the place for the next, which must be stored: in "
    "inside_ "
    "by resume, and in outside_ by suspend. run must put `caller` in outside_ first, and return "
    "outside_.";

std::string events;

void expect_events(std::string_view wanted, const char* title, const char* cause) {
  expect(events == wanted,
         {title, fmt::format("The steps were {:?}, and not {:?}.", events, wanted), cause});
}

void pause_at_depth(int depth) { depth == 0 ? Fiber::suspend() : pause_at_depth(depth - 1); }

void running() {
  probe("resume", "I made a fiber whose function notes an a and returns, and resumed it.");
  if_crashed(used_once);
  const void* stack = nullptr;
  Fiber fiber([&] {
    events += 'a';
    stack = __builtin_frame_address(0);
  });
  fiber.resume();
  expect_events("a", "resume does not run the function once",
                "resume must jump to inside_, and run must call function_.");
  const auto distance =
      static_cast<const char*>(__builtin_frame_address(0)) - static_cast<const char*>(stack);
  expect(distance < 0 || distance > 65'536,
         {"the function runs on its caller's stack", "So it could never pause.",
          "resume must jump to inside_, and leave the calling to run."});
  expect(fiber.finished(), {"a fiber that has returned is not finished()",
                            "inside_ still holds a place.", used_once});
  pass("the function runs on its own stack");
}

void suspending() {
  probe("suspend",
        "A fiber noted a, b and c, and suspended between them, 20 calls deep. I noted a dot after "
        "each resume.");
  if_crashed(used_once);
  if_thrown(
      "If this is a std::logic_error: resume must set `current` to this fiber before it jumps. "
      "Otherwise a place was dropped, and Boost unwinds its stack: suspend must keep what its jump "
      "returns, in outside_.");
  events.clear();
  Fiber fiber([] {
    for (const char name : {'a', 'b', 'c'}) {
      events += name;
      if (name != 'c') pause_at_depth(20);
    }
  });
  for (int count = 0; count < 3 && !fiber.finished(); ++count) {
    fiber.resume();
    events += '.';
  }
  expect(events != "abc.",
         {"suspend does not pause", "One resume ran the whole function.",
          "It must jump to the current fiber's outside_, and resume must have set `current`."});
  expect_events("a.b.c.", "a paused fiber does not go on where it was", used_once);
  pass("a fiber pauses at any depth, and goes on from there");
}

void nesting() {
  const char* const restore =
      "After the jump, resume must set `current` back to what it was before, which may be another "
      "fiber.";
  probe(
      "nest",
      "Fiber A resumed fiber B, which suspended. Then A suspended, and I resumed B and A myself.");
  if_crashed(restore);
  if_thrown(restore);
  events.clear();
  Fiber inner([] {
    events += 'b';
    Fiber::suspend();
    events += 'B';
  });
  Fiber outer([&] {
    inner.resume();
    events += 'a';
    Fiber::suspend();
    events += 'A';
  });
  outer.resume();
  events += '.';
  expect_events("ba.", "a fiber cannot pause after resuming another", restore);
  inner.resume();
  outer.resume();
  expect_events("ba.BA", "two fibers get each other's places",
                "Each fiber needs its own inside_ and outside_.");
  pass("a fiber can resume another");
}

bool is_refused(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::logic_error&) {
    return true;
  }
  return false;
}

void throwing() {
  probe("exception", "A fiber suspended once, and then threw a std::out_of_range.");
  const char* const how =
      "An exception cannot leave the fiber's stack. run must catch it and keep it in error_, and "
      "resume must rethrow it.";
  if_thrown(how);
  Fiber fiber([] {
    Fiber::suspend();
    throw std::out_of_range("on purpose");
  });
  fiber.resume();
  std::string type;
  try {
    fiber.resume();
  } catch (const std::exception& error) {
    const bool is_the_same = dynamic_cast<const std::out_of_range*>(&error) != nullptr;
    type = is_the_same ? error.what() : "another";
  }
  expect(!type.empty(), {"the fiber's exception is lost", "resume did not throw.", how});
  expect(type == "on purpose",
         {"the fiber's exception loses its type", "What came out of resume was another type.",
          "A copy of it as a std::exception, or a new one with the same text, is not the same "
          "exception. Keep the one "
          "that was thrown, with std::current_exception()."});
  pass("an exception comes out of resume");

  probe("misuse", "I resumed a fiber that had finished.");
  const char* const test_first = "Test finished() first, and throw std::logic_error.";
  if_crashed(test_first);
  if_thrown(test_first);
  expect(is_refused([&] { fiber.resume(); }),
         {"a finished fiber can be resumed", "Nothing was thrown.", test_first});
  step("I called suspend outside any fiber, after a resume that had thrown.");
  const char* const no_fiber =
      "suspend must throw std::logic_error if `current` is null. So resume must restore that, "
      "before it rethrows. And it must refuse a finished fiber before it changes `current`.";
  if_crashed(no_fiber);
  expect(is_refused(Fiber::suspend),
         {"suspend outside a fiber is not refused", "Nothing was thrown.", no_fiber});
  pass("misuse throws std::logic_error");
}

void destroying() {
  probe("destroy", "I destroyed a fiber that was suspended, with a local variable alive.");
  const char* const unwinds =
      "Boost unwinds the stack with an exception of its own, which is no std::exception. run must "
      "let it pass, "
      "so it cannot use a bare catch (...).";
  if_crashed(unwinds);
  if_thrown(unwinds);
  const auto token = std::make_shared<int>();
  {
    Fiber fiber([&] {
      const auto local = token;  // NOLINT(performance-unnecessary-copy-initialization)
      Fiber::suspend();
    });
    fiber.resume();
  }
  expect(token.use_count() == 1, {"a paused fiber's locals are never destroyed",
                                  "Their destructors did not run.", unwinds});
  pass("destroying a paused fiber unwinds its stack");
}

}  // namespace
}  // namespace probes

void run_probes() {
  probes::running();
  probes::suspending();
  probes::nesting();
  probes::throwing();
  probes::destroying();
}
