#include <capstone/session.hpp>

#include <capstone/server.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/os/kernel_queues.hpp>
#include <service/log.hpp>

namespace capstone {
using namespace fibloop;
using service::Request;

// Small reads bound the replies that can pile up for a client.
Session::Session(Server& server, Connection connection)
    : BasicStream(std::move(connection), {.read_size = os::Socket::read_size}),
      server_(server),
      parser_(server.options().protocol) {
  fail_on_reset();  // So that no worker computes for a client that has gone.
  set_idle_limit(server.options().idle_timeout);
}

void Session::handle_data(std::string_view bytes) {
  Calculator& calculator = server_.calculator();
  fmt::memory_buffer replies;
  std::vector<Request> later;  // The first request that cannot be answered now, and all after it.
  parser_.feed(bytes, [&](Request request) {
    if (later.empty() && calculator.fits_into_turn(request)) {
      service::append_reply(request, replies);
    } else {
      later.push_back(request);
    }
  });

  std::string_view unsent(replies.data(), replies.size());
  // If these are all the replies, send them now, and queue only what the kernel does not take.
  if (later.empty() && !unsent.empty() && queued() == 0) {
    unsent.remove_prefix(transport()->try_write(unsent));
  }
  if (!unsent.empty()) write(unsent);
  if (later.empty()) return carry_on();

  pause();  // Until this batch is done, further requests wait in the kernel.
  batch_ = answer_later(std::move(later)).on_settled([this](const Outcome<void>& outcome) {
    batch_ = {};
    if (outcome.error) fail(outcome.error);
    carry_on();
  });
}

Promise<> Session::answer_later(std::vector<Request> requests) {
  Calculator& calculator = server_.calculator();
  std::vector<Promise<std::string>> jobs;  // For the next few heavy requests, in order.
  const os::ScopeExit drop_jobs([&] {
    for (const auto& job : jobs) job.cancel();
  });

  auto ahead = requests.begin();
  for (const Request& request : requests) {
    for (; ahead != requests.end() && jobs.size() < calculator.jobs_per_client(); ++ahead) {
      if (calculator.offloads(*ahead)) jobs.push_back(calculator.compute_later(*ahead));
    }
    std::string reply;
    if (calculator.offloads(request)) {
      reply = co_await jobs.front();
      jobs.erase(jobs.begin());
    } else if (calculator.fits_into_turn(request)) {
      reply = Calculator::compute(request);
    } else {
      reply = co_await calculator.compute_later(request);
    }
    write(reply);
  }
}

void Session::carry_on() {
  if (batch_.pending() || !writable()) return;
  note_progress();  // The time that a batch took does not count against the idle limit.

  if (parser_.finished() || (server_.draining() && !has_unread_input())) {
    end(server_.options().idle_timeout);
  } else if (full()) {
    pause();  // A client that does not read gets no more replies to pile up.
  } else {
    resume();
  }
}

bool Session::owes_replies() const {
  return !closed() && (batch_.pending() || owes_output() || has_unread_input());
}

bool Session::has_unread_input() const {
  return writable() && os::has_input(transport()->number());
}

void Session::handle_idle() {
  if (!batch_.pending()) BasicStream::handle_idle();
}

void Session::handle_error(std::exception_ptr error) {
  if (is_error<PeerStalled>(error)) server_.note_lost_replies();
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& failure) {
    service::report_failure(failure);
  }
}

void Session::handle_close() {
  if (!batch_.pending()) return server_.remove(*this);
  batch_.cancel();
  // The coroutine uses this session until it has unwound.
  batch_.finally([this] { server_.remove(*this); }).detach();
}

}  // namespace capstone
