// The driver, with other scripts than main's, whose promises the probes settle one by one.

#include <fmt/ranges.h>

#include "generator_driver.cpp"
#include "tutor/tutor.hpp"

namespace probes {
namespace {

using namespace tutor;
using Lines = std::vector<std::string>;

/// A script that yields some promises, and notes what it gets for each.
class Run {
 public:
  explicit Run(int steps, bool catches = true) : deferreds_(steps) {
    if_stuck({"drive does not return", "It kept the thread while its promise was pending.",
              "It cannot loop or wait. Attach a handler to script->current(), and return the "
              "promise that this gives."});
    if_dangling(
        "The handler runs after drive has returned. It must capture `script`, the shared_ptr, by "
        "value.");
    // Only the driver keeps the script alive.
    outcome_ =
        drive(std::make_shared<Script>(script(catches))).on_settled([this](Outcome<int> outcome) {
          try {
            result = std::to_string(outcome.take());
          } catch (const std::exception& error) {
            result = std::string("the error: ") + error.what();
          }
        });
    turn();
  }

  void resolve(int value) {
    deferreds_[next_++].resolve(value);
    turn();
  }
  void reject(const char* what) {
    deferreds_[next_++].reject(std::make_exception_ptr(std::runtime_error(what)));
    turn();
  }
  std::string seen() const {
    return fmt::format("The script got {}, and drive's promise {}.", got,
                       result.empty() ? "is pending" : "gave " + result);
  }

  Lines got;
  std::string result;

 private:
  Script script(bool catches) {
    int sum = 100;
    for (Deferred<int>& deferred : deferreds_) {
      try {
        const int value = co_yield deferred.promise();
        got.push_back(std::to_string(value));
        sum += value;
      } catch (const std::runtime_error& error) {
        got.emplace_back(error.what());
        if (!catches) throw;
      }
    }
    co_return sum;
  }

  static void turn() { Loop::current().run(); }

  std::vector<Deferred<int>> deferreds_;
  std::size_t next_ = 0;
  std::optional<Promise<>> outcome_;
};

constexpr const char* again =
    "After each step, the handler must return drive(script), whichever way the promise was "
    "settled.";

void values() {
  probe("value", "I drove a script that yields two promises, and resolved the first with 41.");
  Run run(2);
  expect(run.got.empty(), {"the script is resumed before its promise is settled", run.seen(),
                           "Resume it only from a handler on script->current(). valid() has run it "
                           "to its first yield already."});
  run.resolve(41);
  expect(!run.got.empty(), {"the script is never resumed", run.seen(),
                            "script->current() is the promise that it waits for. Attach a handler "
                            "that sends the value in."});
  expect(run.got[0] == "41", {"the script is resumed without the value", run.seen(),
                              "next() resumes with a zero. Pass the promise's value to send()."});
  expect(run.got.size() == 1,
         {"the script is resumed twice for one promise", run.seen(),
          "send() runs it to its next yield already. Do not call next() as well."});
  step("I resolved its second promise too, with 5. It then returns 146.");
  run.resolve(5);
  expect(run.got == Lines{"41", "5"}, {"the script takes only one step", run.seen(), again});
  pass("a promise's value comes out of co_yield");

  probe("result", "The script returned 146.");
  expect(run.result == "146", {"the script's result does not come out", run.seen(),
                               "drive must return the handler's promise, and the handler must "
                               "return the next drive(script). "
                               "A finished script gives resolved(script->result())."});
  step("I drove a script that returns 100 without a yield.");
  if_thrown("A script that is not valid() has no current(). Test that first.");
  const Run empty(0);
  expect(empty.result == "100",
         {"a script with no yield gives no result", empty.seen(),
          "Test valid() first, and if it has finished return resolved(script->result())."});
  pass("the script's return value settles the promise");
}

void errors() {
  probe("error",
        "I rejected the first of two promises, which the script yields inside a try block.");
  Run run(2);
  run.reject("no cake");
  expect(run.got == Lines{"no cake"},
         {"a rejection does not reach the script's catch", run.seen(),
          "then() skips its handler on an error. Use on_settled, and if the outcome is not ok(), "
          "pass its error to throw_in."});
  run.resolve(7);
  expect(run.result == "107",
         {"the script does not go on after an error that it caught", run.seen(), again});

  step("I rejected a promise of a script that does not catch the error.");
  const char* const out =
      "throw_in throws it again then. Let that leave the handler, which rejects the handler's "
      "promise.";
  if_thrown(out);
  Run careless(2, false);
  careless.reject("no tea");
  expect(careless.result == "the error: no tea",
         {"the script's own error does not come out", careless.seen(), out});
  pass("a promise's error is thrown from co_yield");
}

}  // namespace
}  // namespace probes

void run_probes() {
  probes::values();
  probes::errors();
}
