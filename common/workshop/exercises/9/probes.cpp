// Exercise 9's mailbox, pool and signal, one by one. check.sh tries the shutdown.

#include <poll.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <future>
#include <latch>

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

/// Runs the loop, with real sleeps, until the condition holds. `on_sleep` is called before each.
void run_until(const std::function<bool()>& condition, const Callback& on_sleep = [] {}) {
  steer_loop([&](int timeout_ms) -> std::optional<int> {
    if (condition()) return std::nullopt;
    if (timeout_ms != 0) on_sleep();
    return timeout_ms;
  });
}

constexpr const char* ring =
    "post must add the callback to mail_ and write 1 to bell_. deliver must hand the mail to the "
    "loop, and have the loop watch bell_ for reading.";
constexpr const char* shared =
    "Two threads use mail_. Hold mutex_ while you touch it, with a lock that has a name.";
constexpr const char* watch_again =
    "The loop calls a watcher only once. deliver must watch bell_ again, each time.";

/// Has `intrude` called once, at the next lock or unlock, as if another thread came just then.
void step_in(std::function<void(const void*)>& hook, const Callback& intrude) {
  hook = [intrude, armed = true](const void* /*mutex*/) mutable {
    if (std::exchange(armed, false)) intrude();
  };
}

void run_loop() {
  expect(run_until_idle(Loop::current(), 50),
         {"the loop spins after a post", "The poll never slept again.",
          "Only the bell's watcher may call deliver, and no timer. And an eventfd stays readable "
          "until it is read, so deliver must call eventfd_read."});
}

void posting_in_turn(Mailbox& mailbox) {
  int calls = 0;
  for (int round = 1; round <= 2; ++round) {
    probe("mailbox", round == 1 ? "I posted a callback, and ran the loop."
                                : "One callback had been delivered, and I posted the next.");
    const int locks_before = locks_taken;
    mailbox.post([&calls] { ++calls; });
    const int locks_after_post = locks_taken;
    expect(calls < round, {"post calls the callback itself", "It ran inside that call.", ring});
    run_loop();
    expect(calls >= round,
           {round == 1 ? "a post does not reach the loop" : "only the first post reaches the loop",
            "The callback was not called.", round == 1 ? ring : watch_again});
    expect(calls == round,
           {"a callback is delivered twice", fmt::format("{} posts gave {} calls.", round, calls),
            "deliver must leave mail_ empty."});
    expect(locks_after_post > locks_before, {"post takes no lock", "It locked no mutex.", shared});
    expect(locks_taken > locks_after_post,
           {"deliver takes no lock", "It locked no mutex.", shared});
  }
}

/// The orders that two threads produce only once in a million times.
void posting_at_the_worst_moment(Mailbox& mailbox) {
  bool called = false;
  const Callback note = [&called] { called = true; };
  step("I posted a callback, and let the loop run just before post took its lock.");
  step_in(before_lock, run_loop);
  mailbox.post(note);
  run_loop();
  expect(called, {"post rings before the callback is in the mailbox",
                  "The loop heard the ring, found no mail, and went back to sleep.",
                  "Add to mail_ first and ring afterwards, or do both under the lock."});

  step("The same, with a ring from an earlier post still unheard.");
  before_lock = nullptr;
  called = false;
  mailbox.post([] {});
  step_in(before_lock, [&] {
    run_loop();
    expect(!called,
           {"post changes mail_ before it has the lock", "The loop found the callback.", shared});
  });
  mailbox.post(note);
  before_lock = nullptr;
  run_loop();

  step("I posted a callback at the moment when deliver let go of its lock.");
  called = false;
  mailbox.post([] {});
  step_in(after_unlock, [&] {
    mailbox.post([&, locks = locks_taken + 1] {
      called = true;
      expect(locks_taken > locks, {"deliver uses mail_ after it has unlocked",
                                   "It took that callback without locking again.", shared});
    });
  });
  run_loop();
  after_unlock = nullptr;
  mailbox.post([] {});
  const bool was_in_time = called;
  run_loop();
  expect(called, {"deliver throws a late post away", "That callback was never called.",
                  "Empty mail_ under the same lock under which you take its callbacks."});
  expect(was_in_time, {"a ring is silenced while its callback stays in the mailbox",
                       "The loop slept, and made the call only after the next post.",
                       "That is a lost wake-up. Read the bell before you take the mail, or do both "
                       "under the lock."});
}

void posting_from_threads(Mailbox& mailbox) {
  const std::thread::id loop_thread = std::this_thread::get_id();
  int calls = 0;
  const Callback count = [&] {
    expect(std::this_thread::get_id() == loop_thread,
           {"a posted callback runs on the wrong thread", "It ran on the thread that posted it.",
            ring});
    ++calls;
  };
  step("Another thread posted a callback, while the loop slept in its poll.");
  if_stuck({"a post does not wake the loop", "The callback was not called.", ring});
  std::jthread poster;
  run_until([&] { return calls > 0; },
            [&] {
              if (poster.joinable()) return;
              poster = std::jthread([&] {
                std::this_thread::sleep_for(10ms);
                mailbox.post(count);
              });
            });
  poster.join();

  step("I posted a callback that posts another.");
  if_stuck({"a callback runs with the mailbox locked",
            "Its own post waited for the mutex for ever.",
            "Do not call the mail inside deliver. Hand it to Loop::current().defer."});
  mailbox.post([&] { mailbox.post(count); });
  run_until_idle();

  step("Two threads posted 3000 callbacks each.");
  if_stuck({"a post is lost", "The loop slept with callbacks undelivered.",
            "One ring may stand for many posts, so deliver all of mail_. And hold mutex_ over both "
            "the mail "
            "and the bell, or a post can slip in between them."});
  if_crashed(shared);
  calls = 0;
  const auto post_many = [&] {
    for (int index = 0; index < 3000; ++index) mailbox.post(count);
  };
  const std::jthread one(post_many);
  const std::jthread two(post_many);
  run_until([&] { return calls >= 6000; });
  pass("a post wakes the loop, which makes the call");
}

void finish(const auto& promise) {
  run_until([&] { return !promise.pending(); });
}

const Diagnosis one_at_a_time{
    "the workers do not run side by side", "One job waited for the other for ever.",
    "Unlock mutex_ before calling the job, and go on to the next job afterwards."};

std::unique_ptr<ThreadPool> working() {
  const char* const life =
      "In a loop: lock mutex_, wait on has_jobs_ until there is a job, take it from the front "
      "of jobs_, unlock, and call it.";
  probe("workers", "I started a pool of two workers, and after a while submitted a job.");
  if_missing("A worker may find jobs_ empty, even after a wait: give the wait a condition.");
  if_stuck({"a job is never run", "Its promise stayed pending.", life});
  auto owner = std::make_unique<ThreadPool>(2);
  ThreadPool& pool = *owner;
  const std::clock_t before = std::clock();
  const int naps_before = naps_on_other_threads;
  ::poll(nullptr, 0, 150);  // The tutor takes any other sleep on this thread for the learner's.
  expect(std::clock() - before < CLOCKS_PER_SEC / 100 && naps_on_other_threads == naps_before,
         {"an idle worker does not sleep until there is a job",
          "With nothing to do, it kept looking.", "Wait on has_jobs_, which submit notifies."});
  const auto first = pool.submit([] { return std::this_thread::get_id(); });
  finish(first);
  expect(first.result() != std::this_thread::get_id(),
         {"a job runs on the loop's thread", "It did not run on a worker.",
          "The worker itself must call the job."});

  step("I submitted a job, which looked at how many threads there are.");
  const auto threads = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
  };
  wait_until_others_sleep();
  const auto at_rest = threads();
  const auto during = pool.submit(threads);
  finish(during);
  expect(during.result() <= at_rest,
         {"a job gets a thread of its own", "There were more than the pool's workers.",
          "Then nothing bounds how many compute at once. The worker itself must call the job."});
  return owner;
}

void stopping(std::unique_ptr<ThreadPool> pool) {
  step("I destroyed the pool, which requests a stop and joins the workers.");
  if_stuck({"a worker does not stop", "The pool's destructor waited for ever.",
            "Pass `stop` to has_jobs_.wait, and return if that gives false."});
  if_missing("The wait also returns when a stop is requested, and there is no job then.");
  pool.reset();
}

/// Holds one worker just after its unlock, and lets the other look at the queue meanwhile.
void taking_at_the_worst_moment() {
  const char* const how =
      "Take the job out of jobs_ before you unlock. Once you have let go, another worker may "
      "take the same one.";
  step("A worker had just unlocked to run the only job, when the other worker came for a job too.");
  if_stuck(one_at_a_time);
  std::atomic<const void*> pool_mutex = nullptr;
  std::atomic<bool> armed = false;
  std::atomic<int> runs = 0;
  std::promise<void> gate;
  const std::thread::id loop_thread = std::this_thread::get_id();
  before_lock = [&](const void* mutex) {
    if (std::this_thread::get_id() == loop_thread && !pool_mutex) pool_mutex = mutex;
  };
  after_unlock = [&](const void* mutex) {
    if (std::this_thread::get_id() == loop_thread || mutex != pool_mutex) return;
    if (!armed.exchange(false)) return;
    gate.set_value();
    wait_until_others_sleep();
    expect(runs == 0, {"a job is still in the queue after its worker has unlocked",
                       "The other worker took it.", how});
  };
  {
    ThreadPool pool(2);
    wait_until_others_sleep();  // Or the workers might clash over the first job already.
    pool_mutex = nullptr;       // It is the first that submit locks.
    const auto first =
        pool.submit([opened = gate.get_future().share()] { return opened.wait(), 0; });
    wait_until_others_sleep();
    armed = true;
    const auto second = pool.submit([&runs] { return ++runs; });
    run_until([&] { return !first.pending() && !second.pending(); });
    run_until_idle();
  }
  before_lock = after_unlock = nullptr;
}

void working_side_by_side() {
  step("I submitted two jobs that can only finish together.");
  if_stuck(one_at_a_time);
  ThreadPool pool(2);
  std::latch both(2);
  const auto meet = [&] {
    both.arrive_and_wait();
    return 0;
  };
  const auto left = pool.submit(meet);
  const auto right = pool.submit(meet);
  finish(left);
  finish(right);

  step("I kept one worker busy, and submitted 200 jobs for the other.");
  if_stuck({"a worker stops with jobs left", "Some were never run.",
            "Jobs may arrive while every worker is busy, and then nobody hears the notification. "
            "Give the wait "
            "a condition, so that it returns at once if jobs_ is not empty. And loop."});
  std::array<std::promise<void>, 2> gates;
  std::latch held(2);
  std::vector<Promise<int>> jobs;
  for (auto& gate : gates) {
    jobs.push_back(pool.submit([&held, opened = gate.get_future().share()] {
      held.count_down();
      opened.wait();
      return -1;
    }));
  }
  held.wait();
  std::atomic<int> turn = 0;
  for (int index = 0; index < 200; ++index) jobs.push_back(pool.submit([&turn] { return turn++; }));
  gates[0].set_value();
  for (int index = 0; index < 200; ++index) {
    finish(jobs[index + 2]);
    expect(jobs[index + 2].result() == index,
           {"jobs do not run once each, in order",
            fmt::format("Job {} had turn {}.", index, jobs[index + 2].result()),
            "Take the job from the front of jobs_, and pop it before you unlock."});
  }
  gates[1].set_value();
  finish(jobs[0]);
  finish(jobs[1]);
  run_until_idle();
  pass("workers run jobs side by side, sleep between them, and stop");
}

void signalling() {
  const char* const how =
      "Make a signalfd for a set that holds this signal, and have the loop watch it for reading, "
      "with a callback that resolves the promise. The descriptor must stay open.";
  probe("signal", "I called signalled(SIGUSR2), ran the loop, and then sent that signal.");
  if_stuck({"signalled waits for the signal itself", "It held up the loop.", how});
  const Promise<> promise = signalled(SIGUSR2);
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  struct sigaction action{};
  ::sigaction(SIGUSR2, nullptr, &action);
  expect(
      sigismember(&blocked, SIGUSR2) == 1 || action.sa_handler != SIG_DFL,
      {"the signal is not blocked", "It would have killed the program.",
       "A signalfd sees only signals that stay pending. Add `signal` to a set, and block that with "
       "pthread_sigmask(SIG_BLOCK, ...)."});
  expect(
      sigismember(&blocked, SIGINT) == 0 && sigismember(&blocked, SIGQUIT) == 0 &&
          sigismember(&blocked, SIGHUP) == 0,
      {"other signals are blocked too", "SIGINT, SIGQUIT or SIGHUP would no longer end the server.",
       "Start the set with sigemptyset, and add only `signal`."});
  const Diagnosis spins{"the loop spins for a signal", "The poll never slept.",
                        "Watch the descriptor once. It stays readable, since nobody reads it."};
  expect(run_until_idle(Loop::current(), 50), spins);
  expect(promise.pending(),
         {"the promise does not wait for the signal", "It was resolved before I sent it.", how});
  ::kill(::getpid(), SIGUSR2);
  expect(promise.pending(),
         {"a signal handler resolves the promise", "It was resolved without the loop.",
          fmt::format("A handler may interrupt any line, so it must not touch the loop. {}", how)});
  expect(run_until_idle(Loop::current(), 50), spins);
  expect(!promise.pending(),
         {"the signal does not reach the loop", "The promise stayed pending.", how});
  pass("a signal resolves its promise, from the loop");
}

}  // namespace
}  // namespace probes

void run_probes() {
  // The loop goes on watching a mailbox's bell, so the mailbox stays.
  static Mailbox mailbox;
  probes::posting_in_turn(mailbox);
  probes::posting_at_the_worst_moment(mailbox);
  probes::posting_from_threads(mailbox);
  probes::stopping(probes::working());
  // The forced order comes first. A race that did its harm by chance would be harder to explain.
  probes::taking_at_the_worst_moment();
  probes::working_side_by_side();
  probes::signalling();
}
