// The rules for how a stage waits. The trace says what each task waits for, and that is held
// against what the kernel is asked, what it answers, and which tasks then run.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <set>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace.hpp>
#include <service/request.hpp>

#include "kernel.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
decltype(select) __real_select;
decltype(poll) __real_poll;
decltype(epoll_wait) __real_epoll_wait;
decltype(epoll_ctl) __real_epoll_ctl;
decltype(nanosleep) __real_nanosleep;
decltype(usleep) __real_usleep;
}
std::string real_reply_to(const service::Request&) asm(
    "__real__ZN7service8reply_toB5cxx11ERKNS_7RequestE");
std::string wrap_reply_to(const service::Request&) asm(
    "__wrap__ZN7service8reply_toB5cxx11ERKNS_7RequestE");
void real_report(const std::exception&) asm("__real__ZN7service14report_failureERKSt9exception");
void wrap_report(const std::exception&) asm("__wrap__ZN7service14report_failureERKSt9exception");
std::chrono::steady_clock::time_point real_now() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");
std::chrono::steady_clock::time_point wrap_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
// NOLINTEND(readability-identifier-naming)

namespace tutor {
namespace {

using fibloop::os::Direction;
namespace trace = fibloop::trace;

std::map<trace::TaskId, Wait> waiting;
std::set<int> reported;  // Sockets that the last select reported, whose tasks have not run yet.
bool following = false;
bool in_turn = false;
int polls = 0;
bool interrupted = false;  // Whether the last poll failed with EINTR.

bool on_main_thread() {
  thread_local const bool answer = ::gettid() == ::getpid();
  return answer;
}

std::string_view verb(Direction direction) {
  return direction == Direction::read ? "read" : "write";
}

void on_wait(const trace::Event& event) {
  const std::size_t space = event.detail.rfind(' ');
  if (event.detail.find(" socket ") == std::string::npos) return;
  const Wait wait{event.detail.starts_with("to read") ? Direction::read : Direction::write,
                  std::stoi(event.detail.substr(space))};
  Stack pause;
  for (const trace::Backtrace& calls : event.calls) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    for (const std::uintptr_t call : calls) pause.push_back(reinterpret_cast<void*>(call + 1));
  }
  if (wait.socket <= STDERR_FILENO) {
    fail({"a task does not say which socket it waits for",
          fmt::format("It waits for descriptor {}, which is no socket.", wait.socket),
          "A Wait that is left out or empty means descriptor 0. Pass both a direction and the "
          "socket's number() when you pause."},
         pause);
  }
  check_wait(wait, pause);
  waiting[event.task] = wait;
}

void on_run(trace::TaskId task) {
  const auto entry = waiting.extract(task);
  if (!entry) return;
  const auto [direction, socket] = entry.mapped();
  reported.erase(socket);
  pollfd request{.fd = socket,
                 .events = direction == Direction::read ? short{POLLIN} : short{POLLOUT}};
  if (__real_poll(&request, 1, 0) != 0) return;

  const std::string seen = fmt::format("Task {} got a turn, though its socket is not ready to {}.",
                                       task, verb(direction));
  expect(polls > 0,
         {"tasks are woken without asking the kernel", seen + " Nothing has been polled.",
          "Sleep in select first, and wake just the tasks whose sockets it reports."});
  expect(!interrupted,
         {"a select that failed is believed", seen + " select had returned -1, with EINTR.",
          "After a failure the sets mean nothing. On EINTR, return no sockets and "
          "wake nobody."});
  fail({"a task is woken for nothing", seen,
        "After select, only the ready sockets are left in the sets. Return just those for which "
        "FD_ISSET holds, and move just their tasks to the ready queue."});
}

void on_event(const trace::Event& event) {
  if (event.kind == trace::Kind::waits) on_wait(event);
  if (event.kind == trace::Kind::waits || event.kind == trace::Kind::ends) in_turn = false;
  if (event.kind == trace::Kind::runs) {
    on_run(event.task);
    in_turn = true;
    note_other_call();
  }
}

bool has(const fd_set* set, int socket) { return set != nullptr && FD_ISSET(socket, set); }

void check_sets(int limit, const fd_set* readable, const fd_set* writable) {
  const auto blame = [](const Diagnosis& diagnosis) { fail(diagnosis, current_stack()); };
  fd_set awaited{};
  for (const auto& [task, wait] : waiting) FD_SET(wait.socket, &awaited);
  std::vector<int> strays;
  for (int socket = 0; socket < FD_SETSIZE; ++socket) {
    if ((has(readable, socket) || has(writable, socket)) && !has(&awaited, socket)) {
      strays.push_back(socket);
    }
  }
  if (strays.size() > 100) {
    blame({"an fd_set is not cleared before use",
           fmt::format("select was given {} descriptors that no task waits for.", strays.size()),
           "A local fd_set starts as garbage. Clear both sets, with FD_ZERO or with {}."});
  }
  for (const auto& [task, wait] : waiting) {
    const bool to_read = wait.direction == Direction::read;
    const bool in_own = has(to_read ? readable : writable, wait.socket);
    const bool in_other = has(to_read ? writable : readable, wait.socket);
    if (in_own && !in_other && wait.socket < limit) continue;
    const std::string seen =
        fmt::format("Task {} waits to {} socket {}", task, verb(wait.direction), wait.socket);
    if (in_other) {
      blame({"a socket is in the wrong set",
             fmt::format("{}, which is in {}.", seen, in_own ? "both sets" : "the other set"),
             "Put each socket in just the set for its task's direction. select takes the set to "
             "read first, and then the set to write."});
    }
    if (!in_own) {
      blame({"select is not asked about a socket", seen + ", which is in neither set.",
             "Before every call, FD_SET each socket of the waiting area in the set for its task's "
             "direction, and pass both sets."});
    }
    blame({"select's first argument is too small", fmt::format("{}, and it is {}.", seen, limit),
           "select looks only below that number. Pass the highest socket plus one."});
  }
  if (!strays.empty()) {
    blame({"select is asked about a socket that nobody waits for",
           fmt::format("Descriptor {} is in a set, and no task waits for it.", strays.front()),
           "A task that is woken must be erased from the waiting area, and the sets must be filled "
           "afresh from that for every call."});
  }
}

void check_all_were_woken() {
  for (const auto& [task, wait] : waiting) {
    if (!reported.contains(wait.socket)) continue;
    fail({"a ready socket does not wake its task",
          fmt::format("select reported socket {} as ready to {}. It was called again, and task {} "
                      "had not run.",
                      wait.socket, verb(wait.direction), task),
          fmt::format("{}Each socket that select leaves in a set must be returned by poll, and its "
                      "task moved to the ready queue. Poll only once for each round.",
                      wait.direction == Direction::write
                          ? "Test the writable set with FD_ISSET too. "
                          : "")});
  }
}

/// Whether this poll is to fail with EINTR, as one may at any time.
bool begin_poll(bool has_timeout) {
  if (has_timeout) {
    fail({"the poll has a timeout", "It would return though no socket is ready.",
          "This stage has no timers, so only a socket can give it work. Wait with no timeout: for "
          "select that is a null pointer, and for epoll_wait -1."},
         current_stack());
  }
  ++polls;
  interrupted = polls < 20 && polls % 4 == 3;
  if (interrupted) {
    if_missing(
        "The poll had just failed with EINTR, so it had no sockets to report. Poll again until a "
        "task is ready.");
    errno = EINTR;
  }
  return interrupted;
}

void check_sleep(std::string_view call) {
  if (!on_main_thread()) ++naps_on_other_threads;
  if (stage() < 2 || !on_main_thread()) return;
  fail({"a sleep holds up every client", fmt::format("This {} stops the only thread.", call),
        "Only the scheduler's poll may sleep, since it alone wakes for every socket. A task that "
        "has "
        "to wait must pause instead."},
       current_stack());
}

}  // namespace

void follow_tasks(bool follow) {
  following = follow && stage() >= 3;
  in_turn = false;
  trace::set_hook(following ? on_event : trace::Hook());
}

int stage() {
  static const int number = [] {
    const char* const text = std::getenv("TUTOR_STAGE");
    return text ? std::stoi(text) : 0;
  }();
  return number;
}

bool is_watched() { return !is_probing() && stage() <= 5 && on_main_thread(); }

}  // namespace tutor

// NOLINTBEGIN(readability-identifier-naming)
std::string wrap_reply_to(const service::Request& request) {
  if (!tutor::on_main_thread()) return real_reply_to(request);
  tutor::allow_computing(true);
  std::string reply = real_reply_to(request);
  tutor::allow_computing(false);
  return reply;
}

void wrap_report(const std::exception& failure) {
  if (!fibloop::os::is_disconnect(failure) && std::current_exception() &&
      !tutor::fakes.task_may_fail) {
    tutor::fail_with_exception("an exception ended a task");
  }
  real_report(failure);
}

std::chrono::steady_clock::time_point wrap_now() {
  using namespace std::chrono_literals;
  return tutor::fakes.now && tutor::on_main_thread() ? *tutor::fakes.now += 1us : real_now();
}

extern "C" {

int __wrap_select(int limit, fd_set* readable, fd_set* writable, fd_set* urgent, timeval* timeout) {
  using namespace tutor;
  if (is_watched()) note_other_call();
  if (!following) return __real_select(limit, readable, writable, urgent, timeout);
  if (in_turn) check_sleep("select");
  check_sets(limit, readable, writable);
  check_all_were_woken();
  if (begin_poll(timeout != nullptr)) return -1;
  const int count = __real_select(limit, readable, writable, urgent, timeout);
  for (const auto& [task, wait] : waiting) {
    if (count > 0 && (has(readable, wait.socket) || has(writable, wait.socket))) {
      reported.insert(wait.socket);
    }
  }
  return count;
}

int __wrap_poll(pollfd* requests, nfds_t count, int timeout_ms) {
  using namespace tutor;
  if (is_watched()) {
    note_other_call();
    if (in_turn && timeout_ms != 0) check_sleep("poll");
    if (following && !in_turn && begin_poll(timeout_ms >= 0)) return -1;
  }
  return __real_poll(requests, count, timeout_ms);
}

int __wrap_epoll_wait(int epoll, epoll_event* events, int most, int timeout_ms) {
  using namespace tutor;
  if (fakes.poll) timeout_ms = fakes.poll(timeout_ms);
  if (!is_probing()) note_progress();
  if (is_watched()) note_other_call();
  if (following && begin_poll(timeout_ms >= 0)) return -1;
  return last_poll_count = __real_epoll_wait(epoll, events, most, timeout_ms);
}

int __wrap_epoll_ctl(int epoll, int operation, int socket, epoll_event* event) {
  const int result = __real_epoll_ctl(epoll, operation, socket, event);
  tutor::last_control_error = result < 0 ? errno : 0;
  return result;
}

int __wrap_nanosleep(const timespec* time, timespec* left) {
  tutor::check_sleep("sleep");
  return __real_nanosleep(time, left);
}

int __wrap_usleep(useconds_t time) {
  tutor::check_sleep("sleep");
  return __real_usleep(time);
}
}
// NOLINTEND(readability-identifier-naming)
