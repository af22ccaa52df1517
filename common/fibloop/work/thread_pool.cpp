#include <fibloop/work/thread_pool.hpp>

#include <algorithm>
#include <unordered_map>

#include <fibloop/os/process.hpp>

namespace fibloop {

/// The loop's side of the pool. A worker's report may arrive after the pool has gone, so it holds
/// this weakly.
struct ThreadPool::Ledger {
  void finish(std::uint64_t id) {
    jobs.extract(id).mapped()->settle();
    if (!jobs.empty()) return;
    for (Deferred<>& waiter : std::exchange(emptied, {})) waiter.resolve();
  }

  std::unordered_map<std::uint64_t, std::unique_ptr<Job>> jobs;  // Queued or running.
  std::vector<Deferred<>> emptied;
};

int default_worker_count() { return std::max(1, os::usable_cores() - 1); }

QueueFull::QueueFull(std::size_t limit)
    : std::runtime_error(fmt::format("{} jobs are waiting already", limit)) {}

ThreadPool::ThreadPool(const PoolOptions& options)
    : options_(options), ledger_(std::make_shared<Ledger>()) {
  if (options.workers < 1) throw std::invalid_argument("a pool needs at least one worker");
}

ThreadPool::~ThreadPool() {
  close();
  for (std::thread& thread : threads_) thread.join();
  while (!ledger_->jobs.empty()) ledger_->finish(ledger_->jobs.begin()->first);
}

Promise<> ThreadPool::shutdown() {
  close();
  if (ledger_->jobs.empty()) return resolved();
  for (const auto& [id, job] : ledger_->jobs) job->keep_alive = Loop::current().keep_alive();
  return ledger_->emptied.emplace_back().promise();
}

void ThreadPool::enqueue(std::unique_ptr<Job> job) {
  std::unique_lock lock(mutex_);
  const std::size_t in_hand = queue_.size() + busy_workers_;
  const auto workers = static_cast<std::size_t>(options_.workers);
  try {
    if (closed_) throw PoolClosed();
    if (mailbox_ != Loop::current().mailbox()) throw std::logic_error("the pool's loop has gone");
    if (in_hand >= workers && in_hand - workers >= options_.max_queued) {
      throw QueueFull(options_.max_queued);
    }
    if (in_hand >= threads_.size() && threads_.size() < workers) {
      const std::uint64_t worker = Loop::next_id();
      threads_.emplace_back([this, worker] { work(worker); });
      trace::introduce(worker, "worker");
    }
  } catch (const std::exception&) {
    lock.unlock();
    return job->refuse(std::current_exception());
  }
  const std::uint64_t id = job->id;
  queue_.emplace(id, job.get());
  lock.unlock();
  work_arrived_.notify_one();
  trace::note("queues job {} for a worker", id);
  ledger_->jobs.emplace(id, std::move(job));
}

void ThreadPool::withdraw(std::uint64_t id) {
  std::unique_lock lock(mutex_);
  const bool was_queued = queue_.erase(id) > 0;
  lock.unlock();
  if (was_queued) {
    trace::note("withdraws job {}", id);
    ledger_->jobs.erase(id);
  } else if (ledger_->emptied.empty()) {
    ledger_->jobs.at(id)->keep_alive = {};  // Nobody waits for it any more.
  }
}

void ThreadPool::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto waiting = std::exchange(queue_, {});
  lock.unlock();
  work_arrived_.notify_all();
  for (const auto& [id, job] : waiting) {
    ledger_->jobs.extract(id).mapped()->refuse(std::make_exception_ptr(PoolClosed()));
  }
}

void ThreadPool::work(std::uint64_t worker) {
  if (options_.low_priority) os::lower_thread_priority();
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [this] { return closed_ || !queue_.empty(); });
    if (closed_) return;
    const auto [id, job] = *queue_.begin();
    queue_.erase(queue_.begin());
    ++busy_workers_;
    lock.unlock();

    if (job->traced) mailbox_->post([worker, id = id] { trace::works(worker, id); });
    job->run();

    lock.lock();
    --busy_workers_;  // Before the report, so that the caller's next job finds us free.
    lock.unlock();
    mailbox_->post([weak = std::weak_ptr(ledger_), worker, id = id] {
      trace::emit(trace::Kind::waits, worker, "for a job");
      if (const auto ledger = weak.lock()) ledger->finish(id);
    });
    lock.lock();
  }
}

}  // namespace fibloop
