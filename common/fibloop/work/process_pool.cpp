#include <fibloop/work/process_pool.hpp>

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fibloop/os/error.hpp>
#include <fibloop/os/process.hpp>
#include <fibloop/os/socket.hpp>

namespace fibloop {
namespace {

constexpr const char* worker_variable = "FIBLOOP_WORKER";
constexpr int worker_descriptor = 3;
constexpr std::array shutdown_signals{SIGINT, SIGTERM};
bool can_be_worker = false;

/// A request is a job's name and its input. A reply is an error text, empty if none, and a result.
struct Message {
  std::string head;
  std::string body;
};

/// Sends and receives messages on a blocking socket, each part after its length.
class MessageSocket {
 public:
  explicit MessageSocket(os::Socket socket) : socket_(std::move(socket)) {}

  void send(std::string_view head, std::string_view body) {
    const Sizes sizes{head.size(), body.size()};
    std::string bytes(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
    bytes.append(head).append(body);
    for (std::string_view rest = bytes; !rest.empty();) rest.remove_prefix(socket_.write(rest));
  }

  /// Nothing if the other side has gone.
  std::optional<Message> receive() {
    Sizes sizes{};
    if (!fill(sizes.data(), sizeof sizes)) return std::nullopt;
    if (std::max(sizes[0], sizes[1]) > ProcessPool::max_message_size) return std::nullopt;
    Message message{std::string(sizes[0], '\0'), std::string(sizes[1], '\0')};
    if (!fill(message.head.data(), sizes[0]) || !fill(message.body.data(), sizes[1])) {
      return std::nullopt;
    }
    return message;
  }

  bool peer_has_gone() {
    char byte = 0;
    return ::recv(socket_.number(), &byte, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN;
  }

 private:
  using Sizes = std::array<std::size_t, 2>;

  bool fill(void* buffer, std::size_t size) {
    for (auto* next = static_cast<char*>(buffer); size > 0;) {
      const ssize_t count = TEMP_FAILURE_RETRY(::recv(socket_.number(), next, size, MSG_WAITALL));
      if (count <= 0) return false;
      next += count;
      size -= count;
    }
    return true;
  }

  os::Socket socket_;
};

void check_size(std::string_view what, const std::string& bytes) {
  if (bytes.size() <= ProcessPool::max_message_size) return;
  throw std::length_error(fmt::format("a job's {} may have at most {} bytes, and this has {}", what,
                                      ProcessPool::max_message_size, bytes.size()));
}

Message answer(const NamedJobs& jobs, const Message& request) {
  try {
    const auto job = jobs.find(request.head);
    if (job == jobs.end()) throw std::invalid_argument("no job has that name");
    std::string result = job->second(request.body);
    check_size("result", result);
    return {"", std::move(result)};
  } catch (...) {
    return {fmt::format("job {}: {}", request.head, message_of(std::current_exception())), ""};
  }
}

/// A service manager sends SIGTERM to every process, but the parent may want its jobs finished.
/// A handler that does nothing, unlike SIG_IGN, is not passed on to the programs that a job runs.
void leave_shutdown_to_the_parent() {
  sigset_t held_back_so_far;
  ::sigemptyset(&held_back_so_far);
  for (const int signal : shutdown_signals) {
    std::signal(signal, [](int) {});
    ::sigaddset(&held_back_so_far, signal);
  }
  ::pthread_sigmask(SIG_UNBLOCK, &held_back_so_far, nullptr);
}

}  // namespace

class ProcessPool::Worker {
 public:
  explicit Worker(std::pair<os::Socket, os::Socket> ends = os::Socket::pair())
      : messages_(std::move(ends.first)),
        process_("/proc/self/exe", {program_invocation_name, "(worker)"},
                 std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends.second.number()},
                 {.environment = {{worker_variable, std::to_string(parent_)}},
                  .blocked_signals = {shutdown_signals.begin(), shutdown_signals.end()}}) {}

  bool alive() { return ::getpid() == parent_ && !messages_.peer_has_gone(); }

  std::string run(const std::string& job, const std::string& input, const std::stop_token& stop) {
    std::optional<Message> reply;
    try {
      const std::stop_callback kill(stop, [this] { process_.signal(SIGKILL); });
      messages_.send(job, input);
      reply = messages_.receive();
    } catch (const std::system_error& error) {
      if (!os::is_disconnect(error)) throw;
    }
    if (!reply || stop.stop_requested()) {
      process_.signal(SIGKILL);
      const os::Exit exit = process_.reap();
      if (stop.stop_requested()) throw Cancelled();
      throw WorkerDied("the worker process " + exit.to_string());
    }
    if (!reply->head.empty()) throw JobFailed(reply->head);
    return std::move(reply->body);
  }

 private:
  pid_t parent_ = ::getpid();
  MessageSocket messages_;
  os::Process process_;
};

void ProcessPool::serve_if_worker(const NamedJobs& jobs) {
  can_be_worker = true;
  const char* const parent = std::getenv(worker_variable);
  if (parent == nullptr) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // Even in mid-job, a worker does not outlive its pool.
  if (std::to_string(::getppid()) != parent) std::_Exit(1);
  ::prctl(PR_SET_NAME, program_invocation_short_name);
  leave_shutdown_to_the_parent();
  ::unsetenv(worker_variable);
  ::fcntl(worker_descriptor, F_SETFD, FD_CLOEXEC);

  MessageSocket messages{os::Socket(os::Descriptor(worker_descriptor))};
  while (const std::optional<Message> request = messages.receive()) {
    const Message reply = answer(jobs, *request);
    std::fflush(nullptr);  // An idle worker is killed, not asked to leave.
    messages.send(reply.head, reply.body);
  }
  std::_Exit(0);
}

ProcessPool::ProcessPool(const PoolOptions& options) : threads_(options) {
  if (!can_be_worker) {
    throw std::logic_error("call ProcessPool::serve_if_worker at the start of main");
  }
}

ProcessPool::~ProcessPool() {
  threads_.shutdown().detach();
  threads_.block_until_idle();  // Or its destructor would ask them to stop, which kills them.
}

Promise<std::string> ProcessPool::submit(std::string job, std::string input) {
  return threads_.submit(
      [this, job = std::move(job), input = std::move(input)](const std::stop_token& stop) {
        check_size("input", input);
        std::unique_lock lock(mutex_);
        std::unique_ptr<Worker>& worker = workers_[std::this_thread::get_id()];
        lock.unlock();
        if (worker && !worker->alive()) worker.reset();
        if (!worker) worker = std::make_unique<Worker>();
        return worker->run(job, input, stop);
      });
}

}  // namespace fibloop
