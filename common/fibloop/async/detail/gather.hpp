// Waiting for several promises at once: the work behind `all`, `race`, `any` and `settle`.
#pragma once

#include <vector>

#include <fibloop/async/detail/state.hpp>

namespace fibloop::detail {

using Inputs = std::vector<Ref<StateBase>>;

/// Waits until an input decides the result, cancels the others, and waits for those too.
class Gathering {
 public:
  enum class DecidedBy { first_error, first_outcome, first_value, none };

 protected:
  Gathering(StateBase& result, Inputs inputs, DecidedBy rule)
      : result_(result), inputs_(std::move(inputs)), rule_(rule) {}
  ~Gathering() = default;

  void start();
  void cancel_inputs();
  std::string describe_inputs() const;

  /// Settles the result. Every input has settled, unless there is a `decider`.
  virtual void conclude(const Inputs& inputs, StateBase* decider) = 0;

 private:
  /// The wait for one input. It leaves the input's outcome where it is.
  class Waiter final : public StateBase, public Link<Waiter> {
   public:
    explicit Waiter(Gathering& gathering) : gathering_(gathering), result_(&gathering.result_) {}

   private:
    void resume() override;
    void handle_drop() override;

    Gathering& gathering_;
    Ref<StateBase> result_;  // Keeps the gathering alive.
  };

  bool one_value_is_enough() const {
    return rule_ == DecidedBy::first_outcome || rule_ == DecidedBy::first_value;
  }
  bool decides(const StateBase& input) const;
  bool was_cut_short() const;
  void finish();

  StateBase& result_;
  Inputs inputs_;
  DecidedBy rule_;
  LinkedList<Waiter> waiters_;
  StateBase* decider_ = nullptr;
  mutable bool being_described_ = false;
};

template <typename Result, typename Conclude>
class GatherState final : public State<Result>, private Gathering {
 public:
  /// `conclude(inputs, decider)` returns the result, or throws.
  static Ref<State<Result>> start(Inputs inputs, DecidedBy rule, Conclude conclude) {
    auto* const state = new GatherState(std::move(inputs), rule, std::move(conclude));
    Ref<State<Result>> result(state);
    state->Gathering::start();
    return result;
  }

 private:
  GatherState(Inputs inputs, DecidedBy rule, Conclude conclude)
      : Gathering(*this, std::move(inputs), rule), conclude_(std::move(conclude)) {}

  void conclude(const Inputs& inputs, StateBase* decider) override {
    this->settle(outcome_of([&]() -> Result { return conclude_(inputs, decider); }));
  }
  void handle_cancel() override { cancel_inputs(); }
  std::string describe() const override { return describe_inputs(); }

  Conclude conclude_;
};

}  // namespace fibloop::detail
