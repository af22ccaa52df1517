#include <capstone/session.hpp>

#include <algorithm>

#include <capstone/server.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/os/has_input.hpp>
#include <service/log.hpp>

namespace capstone {
using namespace fibloop;
using namespace std::chrono_literals;
using service::Request;

// Small reads bound both a client's turn and the replies that can pile up for it.
Session::Session(Server& server, Connection connection)
    : BasicStream(std::move(connection), {.read_size = os::Socket::read_size}),
      server_(server),
      parser_(server.options().protocol) {}

void Session::handle_data(std::string_view bytes) {
  std::vector<Request> requests = parser_.feed(bytes);
  const auto heavy = [this](const Request& request) {
    return server_.calculator().offloads(request);
  };
  if (std::ranges::none_of(requests, heavy)) {
    for (const Request& request : requests) answer_now(request);
    return carry_on();
  }

  // Until the workers are done, further requests wait in the kernel. A paused stream cannot see a
  // reset, so look for one now and then.
  pause();
  timer_ = Loop::current().every(10ms, [this] { close_if_reset(); });
  batch_ =
      answer_with_workers(std::move(requests)).on_settled([this](const Outcome<void>& outcome) {
        batch_ = {};
        if (outcome.error) fail(outcome.error);
        carry_on();
      });
}

void Session::answer_now(const Request& request) {
  if (request.n >= first_slow_n) flush();  // Earlier replies must not wait for this one.
  if (writable()) write(Calculator::compute(request));
}

Promise<> Session::answer_with_workers(std::vector<Request> requests) {
  Calculator& calculator = server_.calculator();
  std::vector<Promise<std::string>> jobs;  // For the next few heavy requests, in order.
  const os::ScopeExit drop_jobs([&] {
    for (const auto& job : jobs) job.cancel();
  });

  auto ahead = requests.begin();
  for (const Request& request : requests) {
    for (; ahead != requests.end() && jobs.size() < calculator.jobs_per_client(); ++ahead) {
      if (calculator.offloads(*ahead)) jobs.push_back(calculator.offload(*ahead));
    }
    if (calculator.offloads(request)) {
      const std::string reply = co_await jobs.front();
      jobs.erase(jobs.begin());
      write(reply);
    } else {
      answer_now(request);
    }
  }
}

void Session::carry_on() {
  if (batch_.pending() || !writable()) return;
  const Duration idle_timeout = server_.options().idle_timeout;
  timer_ = idle_timeout > 0s ? Loop::current().after(idle_timeout, [this] { close(); }) : Handle();

  if (parser_.finished() || (server_.draining() && !os::has_input(transport()->number()))) {
    end();
  } else if (full()) {
    pause();  // A client that does not read gets no more replies to pile up.
  } else {
    resume();
  }
}

void Session::close_if_reset() {
  if (closed()) return;
  if (const std::error_code error = transport()->socket()->error()) {
    fail(std::make_exception_ptr(std::system_error(error, "wait for a worker")));
  }
}

void Session::handle_error(std::exception_ptr error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& failure) {
    service::report_failure(failure);
  }
}

void Session::handle_close() {
  if (!batch_.pending()) return server_.remove(*this);
  batch_.cancel();
  batch_.finally([this] { server_.remove(*this); });  // The coroutine uses us until it has unwound.
}

}  // namespace capstone
