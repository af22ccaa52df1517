#include <fibloop/work/every_core.hpp>

#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include <fibloop/io/detail/shared_addresses.hpp>

namespace fibloop {
namespace {

constexpr int most_loops = 1024;

thread_local int this_loops_index = 0;
thread_local detail::StateBase* this_loops_main_task = nullptr;

void cancel_main_task() {
  if (this_loops_main_task != nullptr) this_loops_main_task->cancel();
}

class LoopGroup {
 public:
  LoopGroup(const std::function<detail::Ref<detail::StateBase>()>& start_main,
            const EveryCoreOptions& options)
      : start_main_(start_main), options_(options), loops_to_make_(options.loops) {}

  void run() {
    std::vector<std::jthread> threads;
    try {
      for (int index = 0; index < options_.loops; ++index) {
        threads.emplace_back([this, index] { run_thread(index); });
      }
    } catch (...) {
      fail(std::current_exception());
      loops_to_make_.count_down(options_.loops - std::ssize(threads));
    }
    threads.clear();
    if (first_error_) std::rethrow_exception(first_error_);
  }

 private:
  void run_thread(int index) {
    this_loops_index = index;
    addresses_.join();
    std::optional<Loop> loop;
    fail_if_it_throws([&] { add(loop.emplace(options_.loop)); });
    // No task starts before every loop exists, so that none can miss a signal or a failure.
    loops_to_make_.arrive_and_wait();
    if (!has_failed()) fail_if_it_throws([this] { run_program(); });
  }

  void run_program() {
    detail::Program program;
    const detail::Ref<detail::StateBase> main_task = start_main_();
    this_loops_main_task = &*main_task;
    const os::ScopeExit forget([] { this_loops_main_task = nullptr; });
    program.run(*main_task, options_.grace);
  }

  void fail_if_it_throws(std::invocable auto step) {
    if (const std::exception_ptr error = outcome_of(step).error) fail(error);
  }

  void add(const Loop& loop) {
    const std::lock_guard lock(mutex_);
    mailboxes_.push_back(loop.mailbox());
  }

  void fail(const std::exception_ptr& error) {
    const std::lock_guard lock(mutex_);
    if (first_error_) return;
    first_error_ = error;
    for (const std::shared_ptr<Mailbox>& mailbox : mailboxes_) mailbox->post(cancel_main_task);
  }

  bool has_failed() {
    const std::lock_guard lock(mutex_);
    return first_error_ != nullptr;
  }

  const std::function<detail::Ref<detail::StateBase>()>& start_main_;
  const EveryCoreOptions& options_;
  detail::SharedAddresses addresses_;
  std::latch loops_to_make_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<std::shared_ptr<Mailbox>> mailboxes_;
  std::exception_ptr first_error_;
};

}  // namespace

int loop_index() { return this_loops_index; }

void detail::run_loops(const std::function<Ref<StateBase>()>& start_main,
                       const EveryCoreOptions& options) {
  if (options.loops < 1 || options.loops > most_loops) {
    throw std::invalid_argument(
        fmt::format("the number of loops must be from 1 to {}, not {}", most_loops, options.loops));
  }
  if (options.loop.clock != nullptr) throw std::invalid_argument("loops cannot share a clock");
  if (Loop::existing() != nullptr && (Loop::current().running() || Task::current() != nullptr)) {
    throw std::logic_error("run_on_every_core() takes the place of run(): call it from main");
  }
  LoopGroup(start_main, options).run();
}

}  // namespace fibloop
