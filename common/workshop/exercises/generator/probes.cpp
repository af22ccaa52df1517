// The Generator, with other coroutines than main's.

#include <memory>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "main.cpp"
#include "tutor/tutor.hpp"

namespace probes {
namespace {

using namespace tutor;

/// Yields 0, -7 and 30, and counts how far it has come.
Generator three(int& steps, std::shared_ptr<int> /*kept_in_the_frame*/ = nullptr) {
  for (const int value : {0, -7, 30}) {
    ++steps;
    co_yield value;
  }
  ++steps;
}

Generator echo(int offset) {
  for (int value = 0;;) {
    const int sent = co_yield value;
    value = sent + offset;
  }
}

Generator failing() {
  co_yield 1;
  throw std::runtime_error("on purpose");
}

std::string shown(std::optional<int> value) { return value ? std::to_string(*value) : "nothing"; }

void yielding() {
  probe("start", "I called a coroutine that yields 0, -7 and 30.");
  int steps = 0;
  Generator numbers = three(steps);
  expect(steps == 0, {"the body starts before the first resume", "It ran inside the call.",
                      "initial_suspend must return std::suspend_always."});
  pass("the body waits for the first resume");

  probe("yield", "I resumed it three times.");
  for (const int wanted : {0, -7, 30}) {
    const int before = steps;
    const std::optional<int> value = numbers.resume();
    expect(steps > before, {"resume does not run the coroutine", "Its body did not move.",
                            "Call handle_.resume(), unless it is done()."});
    expect(steps == before + 1,
           {"co_yield does not pause", "One resume ran past it.",
            "The awaiter's await_ready must be false, and its await_suspend must not resume. "
            "And call handle_.resume() just once."});
    expect(value == wanted, {"the yielded value does not come out",
                             fmt::format("I expected {} and got {}.", wanted, shown(value)),
                             "yield_value must store it in the promise's exchange. resume must "
                             "read it from there, after "
                             "handle_.resume() and through a reference."});
  }
  pass("each resume gives the next value");

  probe("end", "I resumed it a fourth time, so that it ran off its end.");
  if_dangling(
      "If final_suspend does not pause, the coroutine frees its own frame at its end. It must be "
      "std::suspend_always.");
  const std::optional<int> last = numbers.resume();
  expect(!last, {"the end gives a value", fmt::format("I got {}.", shown(last)),
                 "Ask handle_.done() after resuming too."});
  step("I resumed it once more, after its end.");
  if_missing("A coroutine that is done() must not be resumed. Test that first.");
  expect(!numbers.resume(), {"a finished generator gives a value", "It should give nothing.",
                             "Ask handle_.done() first."});
  pass("a finished generator gives nothing");
}

void sending() {
  probe("send",
        "I sent numbers to two coroutines in turn. Each yields what it was sent, plus 100 or 200.");
  Generator first = echo(100);
  Generator second = echo(200);
  first.resume();
  second.resume();
  for (const int sent : {5, 0, 8}) {
    const std::vector got{first.resume(sent).value_or(-1), second.resume(sent + 1).value_or(-1)};
    const std::vector wanted{sent + 100, sent + 201};
    expect(
        got == wanted,
        {"co_yield does not give what was sent",
         fmt::format("I expected {} and got {}.", wanted, got),
         "resume must store `sent` in the promise's exchange before handle_.resume(), and "
         "await_resume "
         "must return it from there. The awaiter needs a reference to the exchange, not a copy."});
  }
  pass("co_yield gives what resume was sent");
}

void throwing() {
  probe("exception", "I resumed a coroutine that throws after its first value.");
  const char* const how =
      "unhandled_exception must keep std::current_exception() in the exchange, and resume must "
      "rethrow it after handle_.resume(), before it asks done().";
  if_thrown(how);
  Generator generator = failing();
  generator.resume();
  expect(throws("on purpose", [&] { generator.resume(); }),
         {"the coroutine's exception is lost", "resume did not throw it.", how});
  step("I resumed it once more.");
  if_thrown("It has ended, so resume should give nothing. Ask handle_.done() first.");
  expect(!generator.resume(), {"a generator that has failed gives a value",
                               "It should give nothing.", "Ask handle_.done() first."});
  pass("an exception comes out of resume");
}

void destroying() {
  for (const int resumes : {0, 1, 4}) {
    probe("destroy",
          fmt::format("I resumed a generator {} times, moved it, and let both go out of scope.",
                      resumes));
    if_crashed(
        "A generator that has been moved from has a null handle, and only its destructor may free "
        "the frame.");
    const auto token = std::make_shared<int>();
    {
      int steps = 0;
      Generator original = three(steps, token);
      for (int count = 0; count < resumes; ++count) original.resume();
      const Generator moved = std::move(original);
    }
    expect(
        token.use_count() == 1,
        {"the coroutine's frame is never freed", "Its parameters were not destroyed.",
         "The destructor must call handle_.destroy(), whether or not the coroutine has finished."});
  }
  pass("the frame goes with its generator");
}

}  // namespace
}  // namespace probes

void run_probes() {
  probes::yielding();
  probes::sending();
  probes::throwing();
  probes::destroying();
}
