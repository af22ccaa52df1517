// Notices a program that gets nowhere, and says at which line. It counts CPU time and looks at
// whether threads sleep, so a loaded machine makes it slower but not stricter.

#include <poll.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "report.hpp"

namespace tutor {
namespace {

using namespace std::chrono_literals;

std::atomic<unsigned> progress = 0;
std::atomic<bool> computing = false;
std::atomic<bool> asleep_for_good = false;
std::chrono::nanoseconds cpu_allowance;

[[noreturn]] void fail_as_stuck(const Diagnosis& otherwise) {
  if (stuck_diagnosis().title.empty()) fail(otherwise, current_stack());
  fail(stuck_diagnosis(), current_stack());
}

void on_cpu_tick(int /*signal*/) {
  if (::gettid() != ::getpid()) return;
  static unsigned seen = 0;
  static std::chrono::nanoseconds seen_at{};
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  const auto now = time.tv_sec * 1s + time.tv_nsec * 1ns;
  if (computing || seen != progress) {
    seen = progress;
    seen_at = now;
  }
  if (now - seen_at < cpu_allowance) return;
  fail_as_stuck({"a loop never ends", "The program kept running here, and got nowhere.",
                 "Nothing in the loop changes its condition."});
}

/// A check script sends SIGUSR1 too, to learn where a server is.
void on_request_for_place(int /*signal*/) {
  if (asleep_for_good) {
    // Prefer the probe's own diagnosis. The main thread's line is usually just the loop's poll.
    if (!stuck_diagnosis().title.empty()) fail(stuck_diagnosis());
    fail_as_stuck({"the program sleeps for ever", "Every thread is asleep.",
                   "It waits here for something that nobody is going to do."});
  }
  write(report_of({}, current_stack()));
}

bool others_sleep() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (thread.path().filename() == std::to_string(::gettid())) continue;
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    if (status.find(") S ") == std::string::npos) return false;
  }
  return true;
}

void watch_for_sleep(pthread_t main_thread) {
  unsigned seen = progress;
  // A thread that spins keeps the others from all being asleep, so there is a limit for that too.
  for (int looks = 0, asleep = 0; asleep < 30 && looks < 300; ++looks) {
    ::poll(nullptr, 0, 50);  // Not sleep_for, which kernel.hpp counts as the copy's.
    asleep = others_sleep() ? asleep + 1 : 0;
    if (seen != progress) looks = asleep = 0;
    seen = progress;
  }
  asleep_for_good = true;
  ::pthread_kill(main_thread, SIGUSR1);
}

}  // namespace

void wait_until_others_sleep() {
  // One look could pass a thread just before another wakes it.
  for (int asleep = 0; asleep < 3; asleep = others_sleep() ? asleep + 1 : 0) ::poll(nullptr, 0, 1);
}

void note_progress() { ++progress; }
void allow_computing(bool allowed) { computing = allowed; }

void watch_for_hangs() {
  cpu_allowance = is_probing() ? 2s : 500ms;  // For a server, less than fibbench's patience.
  std::signal(SIGUSR1, on_request_for_place);
  std::signal(SIGVTALRM, on_cpu_tick);
  const itimerval often{.it_interval = {0, 100'000}, .it_value = {0, 100'000}};
  ::setitimer(ITIMER_VIRTUAL, &often, nullptr);
  if (!is_probing()) return;

  // The new thread inherits a full mask, so that it takes no signal meant for the copy.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(watch_for_sleep, ::pthread_self()).detach();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace tutor
