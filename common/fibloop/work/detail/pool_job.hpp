// One call that a ThreadPool is to make, and the promise of its result.
#pragma once

#include <optional>
#include <stop_token>

#include <fibloop/async/promise.hpp>

namespace fibloop::detail {

/// A worker only calls `run`. Everything else happens on the loop's thread.
class PoolJob {
 public:
  virtual ~PoolJob() = default;

  virtual void run() = 0;
  /// After `run`: destroys the function, and settles the promise.
  virtual void settle() = 0;
  /// Leaves the function alone, since it may be running.
  virtual void reject(const std::exception_ptr& error) = 0;
  virtual void request_stop() = 0;

  std::uint64_t id = Scheduler::next_id();
  bool traced = trace::enabled();
  bool may_be_abandoned = false;

  // These two are guarded by the pool's mutex.
  bool has_run = false;
  bool abandoned = false;
};

template <typename Work>
constexpr bool takes_stop_token = !std::invocable<Work&> && std::invocable<Work&, std::stop_token>;

template <typename Work>
using JobResult =
    typename std::conditional_t<takes_stop_token<Work>, std::invoke_result<Work&, std::stop_token>,
                                std::invoke_result<Work&>>::type;

template <typename Work>
class TypedPoolJob final : public PoolJob {
  using T = JobResult<Work>;

 public:
  explicit TypedPoolJob(Work function) : function_(std::move(function)) {}

  Promise<T> promise() const { return caller_->result.promise(); }
  void on_cancel_request(Callback call) { caller_->result.on_cancel_request(std::move(call)); }

  void run() override {
    if constexpr (takes_stop_token<Work>) {
      outcome_ = outcome_of([this] { return (*function_)(stop_.get_token()); });
      if (stop_.stop_requested() && outcome_.ok()) outcome_ = {std::nullopt, cancellation()};
    } else {
      outcome_ = outcome_of(*function_);
    }
  }

  void settle() override {
    function_.reset();
    caller_->result.settle(std::move(outcome_));
    caller_.reset();
  }

  void reject(const std::exception_ptr& error) override {
    caller_->result.reject(error);
    caller_.reset();
  }

  void request_stop() override { stop_.request_stop(); }

 private:
  /// The part that belongs to the loop's thread. It is destroyed when the promise settles, because
  /// the rest of an abandoned job may be destroyed on any thread.
  struct Caller {
    Deferred<T> result{WaitReason{"a job in a pool"}};
    Handle under_way = Loop::current().hold_clock();
  };

  std::optional<Work> function_;
  std::stop_source stop_ =
      takes_stop_token<Work> ? std::stop_source() : std::stop_source(std::nostopstate);
  Outcome<T> outcome_;
  std::optional<Caller> caller_ = Caller();
};

}  // namespace fibloop::detail
