// Threads that compute beside the loop, and the mailbox through which their results come back.
#pragma once

#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "promise.hpp"

/// The only way for another thread to reach the loop, which may be asleep in its poll.
class Mailbox {
 public:
  Mailbox() { deliver(); }

  /// Has the loop's thread make the call. Any thread may post.
  void post(Callback callback) {
    const std::scoped_lock lock(mutex_);
    mail_.push_back(std::move(callback));
    eventfd_write(bell_.number(), 1);  // It is now readable, which ends the poll.
  }

 private:
  void deliver() {
    const std::scoped_lock lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.number(), &rings);  // Or it would stay readable, and the loop would spin.
    for (Callback& callback : std::exchange(mail_, {})) Loop::current().defer(std::move(callback));
    Loop::current().watch(bell_.number(), Direction::read, [this] { deliver(); });
  }

  os::Descriptor bell_{os::checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create an eventfd")};
  std::mutex mutex_;
  std::vector<Callback> mail_;
};

class ThreadPool {
 public:
  explicit ThreadPool(int workers) {
    while (workers-- > 0) threads_.emplace_back([this](std::stop_token stop) { work(stop); });
  }

  /// Runs the job on a worker. Promises have no locks, so it is the loop's thread that settles one.
  auto submit(auto job) {
    const Deferred<decltype(job())> deferred;
    const std::scoped_lock lock(mutex_);
    jobs_.emplace_back([this, job, deferred] {
      try {
        mailbox_.post([deferred, value = job()] { deferred.resolve(value); });
      } catch (...) {
        mailbox_.post([deferred, error = std::current_exception()] { deferred.reject(error); });
      }
    });
    has_jobs_.notify_one();
    return deferred.promise();
  }

 private:
  void work(std::stop_token stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (!has_jobs_.wait(lock, stop, [this] { return !jobs_.empty(); })) return;
      const Callback job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();  // Or the loop would block in `submit` for as long as this job takes.
      job();
    }
  }

  Mailbox mailbox_;
  std::mutex mutex_;
  std::condition_variable_any has_jobs_;
  std::deque<Callback> jobs_;  // At most one for each client.
  std::vector<std::jthread> threads_;
};
