#include <fibloop/work/thread_pool.hpp>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>

#include <fibloop/async/wait_group.hpp>
#include <fibloop/os/process.hpp>

namespace fibloop {

using detail::PoolJob;

/// The workers' side of the pool. The mutex guards the rest.
struct ThreadPool::WorkQueue {
  /// Blocks until there is a job. Null once the pool has closed.
  std::shared_ptr<PoolJob> take() {
    std::unique_lock lock(mutex);
    job_arrived.wait(lock, [this] { return closed || !jobs.empty(); });
    if (closed) return nullptr;
    ++running;
    return std::move(jobs.extract(jobs.begin()).mapped());
  }

  void mark_as_run(PoolJob& job) {
    const std::lock_guard lock(mutex);
    job.has_run = true;
    --running;
    if (job.abandoned) --abandoned;
    job_ended.notify_all();
  }

  std::mutex mutex;
  std::condition_variable job_arrived;
  std::condition_variable job_ended;
  std::map<std::uint64_t, std::shared_ptr<PoolJob>> jobs;  // By id: in order, and quick to cancel.
  std::size_t running = 0;
  std::size_t abandoned = 0;  // Of those that are running.
  bool closed = false;
};

/// The loop's side: the jobs whose promises are pending.
struct ThreadPool::Unfinished {
  void add(std::shared_ptr<PoolJob> job) {
    const std::uint64_t id = job->id;
    jobs.emplace(id, std::move(job));
    count.add();
  }

  /// Null if it has been taken already.
  std::shared_ptr<PoolJob> take(std::uint64_t id) {
    auto entry = jobs.extract(id);
    if (entry.empty()) return nullptr;
    count.done();
    return std::move(entry.mapped());
  }

  /// Oldest first.
  std::vector<std::uint64_t> ids() const {
    std::vector<std::uint64_t> all;
    all.reserve(jobs.size());
    for (const auto& [id, job] : jobs) all.push_back(id);
    return all;
  }

  std::map<std::uint64_t, std::shared_ptr<PoolJob>> jobs;
  WaitGroup count;
};

int default_worker_count() { return std::max(1, os::usable_cores() - 1); }

QueueFull::QueueFull(std::size_t limit)
    : std::runtime_error(fmt::format("{} jobs are waiting already", limit)) {}

ThreadPool::ThreadPool(const PoolOptions& options)
    : options_(options),
      queue_(std::make_shared<WorkQueue>()),
      unfinished_(std::make_shared<Unfinished>()) {
  if (options.workers < 1) throw std::invalid_argument("a pool needs at least one worker");
  detail::Scheduler::add(*this);
}

ThreadPool::~ThreadPool() {
  close();
  stop_threads();
  std::unique_lock lock(queue_->mutex);
  const bool some_are_abandoned = queue_->abandoned > 0;
  lock.unlock();
  for (std::thread& thread : threads_) {
    if (some_are_abandoned) {
      thread.detach();
    } else {
      thread.join();
    }
  }
}

Promise<> ThreadPool::shutdown() {
  thread_.require("a pool");
  close();
  return unfinished_->count.wait();
}

void ThreadPool::enqueue(std::shared_ptr<PoolJob> job) {
  std::unique_lock lock(queue_->mutex);
  const std::size_t in_hand = queue_->jobs.size() + queue_->running;
  const auto workers = static_cast<std::size_t>(options_.workers);
  try {
    if (queue_->closed) throw PoolClosed();
    if (mailbox_ != Loop::current().mailbox()) throw std::logic_error("the pool's loop has gone");
    if (in_hand >= workers && in_hand - workers >= options_.max_queued) {
      throw QueueFull(options_.max_queued);
    }
    if (in_hand >= threads_.size() && threads_.size() < workers) start_worker();
  } catch (const std::exception&) {
    lock.unlock();
    return job->reject(std::current_exception());
  }
  queue_->jobs.emplace_hint(queue_->jobs.end(), job->id, job);
  lock.unlock();
  queue_->job_arrived.notify_one();
  trace::note("queues job {} for a worker", job->id);
  unfinished_->add(std::move(job));
}

void ThreadPool::start_worker() {
  const std::uint64_t worker = detail::Scheduler::next_id();
  threads_.emplace_back([worker, queue = queue_, mailbox = mailbox_,
                         unfinished = std::weak_ptr(unfinished_), options = options_] {
    if (options.low_priority) os::lower_thread_priority(options.time_slice);
    while (std::shared_ptr<PoolJob> job = queue->take()) {
      if (job->traced) mailbox->post([worker, id = job->id] { trace::works(worker, id); });
      job->run();
      queue->mark_as_run(*job);  // Before the report, so that the caller's next job finds us free.
      mailbox->post([worker, unfinished, job = std::move(job)] {
        trace::emit(trace::Kind::waits, worker, "for a job");
        const std::shared_ptr<Unfinished> pool = unfinished.lock();
        if (pool && pool->take(job->id)) job->settle();
      });
    }
  });
  trace::introduce(worker, "worker");
}

void ThreadPool::cancel(std::uint64_t id) {
  const auto found = unfinished_->jobs.find(id);
  if (found == unfinished_->jobs.end()) return;
  const std::shared_ptr<PoolJob> job = found->second;

  std::unique_lock lock(queue_->mutex);
  const bool was_queued = queue_->jobs.erase(id) > 0;
  const bool abandon = job->may_be_abandoned && !was_queued && !job->has_run;
  job->abandoned = abandon;
  if (abandon) ++queue_->abandoned;
  lock.unlock();

  job->request_stop();
  if (was_queued) trace::note("withdraws job {}", id);
  if (was_queued || abandon) unfinished_->take(id)->reject(cancellation());
}

void ThreadPool::close() {
  std::unique_lock lock(queue_->mutex);
  queue_->closed = true;
  const auto waiting = std::exchange(queue_->jobs, {});
  lock.unlock();
  queue_->job_arrived.notify_all();
  for (const auto& [id, job] : waiting) {
    unfinished_->take(id)->reject(std::make_exception_ptr(PoolClosed()));
  }
}

void ThreadPool::block_until_idle() {
  thread_.require("a pool");
  // Settling a job may submit another.
  while (!unfinished_->jobs.empty()) {
    std::unique_lock lock(queue_->mutex);
    queue_->job_ended.wait(
        lock, [this] { return queue_->jobs.empty() && queue_->running == queue_->abandoned; });
    lock.unlock();
    for (const std::uint64_t id : unfinished_->ids()) {
      if (const auto job = unfinished_->take(id)) job->settle();
    }
  }
}

// Newest first, so that a worker that stops does not find another job to start.
void ThreadPool::stop_threads() {
  const std::vector<std::uint64_t> ids = unfinished_->ids();
  std::for_each(ids.rbegin(), ids.rend(), [this](std::uint64_t id) { cancel(id); });
  block_until_idle();
}

// The workers and their jobs stay with the parent. One of them may have held the mutex.
void ThreadPool::handle_fork(bool in_child) {
  if (!in_child) return;
  std::construct_at(&threads_);  // Forgets them: they can be neither joined nor detached.
  const bool closed = queue_->closed;
  queue_ = std::make_shared<WorkQueue>();
  queue_->closed = closed;
  for (const std::uint64_t id : unfinished_->ids()) unfinished_->take(id)->reject(cancellation());
}

}  // namespace fibloop
