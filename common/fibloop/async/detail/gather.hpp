// Waiting for several promises at once: the work behind `all`, `race`, `select`, `any` and
// `settle`.
#pragma once

#include <vector>

#include <fibloop/async/detail/state.hpp>

namespace fibloop::detail {

struct Input {
  Ref<StateBase> state;
  CancelPolicy policy = CancelPolicy::pass_on;
};
using Inputs = std::vector<Input>;

class Gathering;

/// The wait for one input. It leaves the input's outcome where it is.
///
/// An operation in a race asks its entrant before it happens. While it makes an attempt, its rivals
/// stand back: a send must not go to a receive of the same race.
class Entrant final : public StateBase, public Link<Entrant> {
 public:
  Entrant(Gathering& gathering, const Input& input);

  /// Whether another input has decided this race, or one around it.
  bool has_lost() const;
  bool must_stand_back() const;
  void begin_attempt();
  /// Wins the race, and those around it, if `operation` has happened.
  void end_attempt(const StateBase& operation);

 private:
  friend class Gathering;

  bool in_race() const { return Link<Entrant>::is_linked(); }
  /// Null unless the race is an input of another.
  Entrant* outer() const;
  void resume() override;
  void handle_drop() override;

  Gathering& gathering_;
  Ref<StateBase> result_;  // Keeps the gathering alive, until the wait is over.
  StateBase& input_;       // The gathering holds it.
};

/// Waits until an input decides the result, cancels the others, and waits for those too.
class Gathering {
 public:
  enum class DecidedBy { first_error, first_outcome, first_value, none };

 protected:
  Gathering(StateBase& result, Inputs inputs, DecidedBy rule)
      : result_(result), inputs_(std::move(inputs)), rule_(rule) {}
  ~Gathering() = default;

  void wait_for_inputs();
  /// Waits for them, and begins the operations. `outer` is its own place in a larger race, or null.
  void begin_inputs(Entrant* outer);
  void cancel_inputs();
  /// Cancels all but the decider.
  void cancel_losers();
  std::string describe_inputs() const;

  /// Settles the result. Every input has settled, unless there is a `decider`.
  virtual void conclude(const Inputs& inputs, StateBase* decider) = 0;

 private:
  friend class Entrant;

  bool is_race() const {
    return rule_ == DecidedBy::first_outcome || rule_ == DecidedBy::first_value;
  }
  bool has_entrants() const { return !operations_.empty() || !begun_work_.empty(); }
  bool is_decided() const;
  bool decides(const StateBase& input) const;
  bool was_cut_short() const;
  void finish();

  StateBase& result_;
  Inputs inputs_;
  DecidedBy rule_;
  LinkedList<Entrant> operations_;  // For the inputs that are ours to begin,
  LinkedList<Entrant> begun_work_;  // and for the others. Each leaves when its wait is over.
  Ref<Entrant> outer_;
  StateBase* decider_ = nullptr;
  const Entrant* attempting_ = nullptr;
  mutable bool being_described_ = false;
};

/// `conclude(inputs, decider)` returns the result, or throws.
template <typename Result, typename Conclude>
class GatherState final : public State<Result>, private Gathering {
 public:
  GatherState(Inputs inputs, DecidedBy rule, Conclude conclude)
      : State<Result>(StateBase::Status::not_begun),
        Gathering(*this, std::move(inputs), rule),
        conclude_(std::move(conclude)) {}

 private:
  void conclude(const Inputs& inputs, StateBase* decider) override {
    this->settle(outcome_of([&]() -> Result { return conclude_(inputs, decider); }));
  }
  void handle_begin(Entrant* entrant) override { begin_inputs(entrant); }
  void handle_cancel() override {
    if (!this->begun()) {
      this->mark_begun();
      wait_for_inputs();
    }
    cancel_inputs();
  }
  void resume() override { cancel_losers(); }
  std::string describe() const override { return describe_inputs(); }

  Conclude conclude_;
};

}  // namespace fibloop::detail
