// Exercise 2's scheduler, tried with tasks that need no socket.

#include "main.cpp"
#include "tutor/kernel.hpp"

namespace probes {
namespace {

using namespace tutor;

std::string turns;

Generator<> count(char name, int steps) {
  for (; steps > 0; --steps) {
    turns += name;
    if (steps > 1) co_yield {};
  }
}

Generator<> fail_in_second_turn() {
  co_yield {};
  throw std::runtime_error("this task fails on purpose");
}

void taking_turns() {
  probe("turns", "I ran the tasks a, b and c, which take 3, 1 and 2 turns.");
  if_stuck({"the scheduler never runs out of tasks", "All three had finished, and it ran on.",
            "A task that has finished must not go back in the queue, and one that has only paused "
            "must give up the thread. task.body.valid() tells which it is."});
  Scheduler scheduler;
  scheduler.spawn(count('a', 3));
  scheduler.spawn(count('b', 1));
  scheduler.spawn(count('c', 2));
  scheduler.run();
  const std::string seen = fmt::format("The turns went to {:?}, and not \"abcaca\".", turns);
  expect(!turns.empty(),
         {"no task gets a turn", seen, "task.body.next() runs it to its next pause."});
  expect(turns.size() == 6,
         {"a task that pauses is lost", seen,
          "take_turn owns the task, so it is destroyed unless it is moved back to "
          "the ready queue. Do that if its body is still valid()."});
  expect(turns == "abcaca", {"the tasks do not take turns", seen,
                             "A turn is one call of next(). Then a paused task goes to the back of "
                             "the queue, not to its front."});
  pass("tasks take turns, and end when they have finished");
}

void failing() {
  probe("failure", "I ran a task that throws, beside one that takes 4 turns.");
  if_thrown(
      "One task's exception must not end the scheduler. Keep next() and valid() inside the "
      "try block, and report the failure in its handler.");
  if_stuck({"a task that has failed is run again", "The scheduler never ran out of tasks.",
            "A task that throws has ended. It must not go back in the queue."});
  fakes.task_may_fail = true;
  turns.clear();
  Scheduler scheduler;
  scheduler.spawn(fail_in_second_turn());
  scheduler.spawn(count('a', 4));
  scheduler.run();
  expect(turns == "aaaa", {"one task's failure ends another", "The second task did not finish.",
                           "Drop only the task that threw."});
  pass("an exception ends only its own task");
}

}  // namespace
}  // namespace probes

void run_probes() {
  probes::taking_turns();
  probes::failing();
}
