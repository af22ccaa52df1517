#include <fibloop/async/detail/gather.hpp>

#include <algorithm>

#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {

void Gathering::start() {
  for (const Ref<StateBase>& input : inputs_) {
    auto* const waiter = new Waiter(*this);  // The list that it waits in owns it.
    waiters_.push_back(*waiter);
    waiter->wait_for(input);
  }
  if (waiters_.empty()) finish();
}

void Gathering::Waiter::resume() {
  Link<Waiter>::unlink();
  StateBase* const input = take_source().get();  // The gathering holds it too.
  if (gathering_.decider_ == nullptr && input != nullptr && gathering_.decides(*input)) {
    gathering_.decider_ = input;
    gathering_.cancel_inputs();
  }
  if (gathering_.waiters_.empty()) gathering_.finish();
}

void Gathering::Waiter::handle_drop() {
  Link<Waiter>::unlink();
  result_->reject(cancellation());
}

// Cancelling our waits, and not the inputs themselves, spares an input that others wait for too.
void Gathering::cancel_inputs() {
  // The failures so far have had their say. Any from now on are those of a clean-up.
  for (const Ref<StateBase>& input : inputs_) {
    if (input->rejected()) input->mark_observed();
  }
  for (Waiter& waiter : waiters_) waiter.cancel();
}

bool Gathering::decides(const StateBase& input) const {
  if (input.fulfilled()) return one_value_is_enough();
  // When we are cancelled ourselves, another input may still come up with a real outcome.
  if (result_.cancel_requested() && is_cancellation(input.error())) return false;
  return rule_ == DecidedBy::first_outcome || rule_ == DecidedBy::first_error;
}

bool Gathering::was_cut_short() const {
  const auto cut_short = [](const Ref<StateBase>& input) {
    return input->pending() || (input->rejected() && is_cancellation(input->error()));
  };
  return decider_ == nullptr && result_.cancel_requested() &&
         std::ranges::any_of(inputs_, cut_short);
}

void Gathering::finish() {
  if (was_cut_short()) {
    result_.reject(cancellation());
  } else {
    conclude(inputs_, decider_);
  }

  const bool failed = result_.rejected() && !is_cancellation(result_.error());
  // From the back: a value that nobody took may return to the front of the queue that it is from.
  for (; !inputs_.empty(); inputs_.pop_back()) {
    StateBase& input = *inputs_.back();
    if (input.rejected() && failed) input.mark_observed();  // One error speaks for them all.
    const bool lost = input.fulfilled() && !input.observed() && !input.shared();
    if (one_value_is_enough() && lost && input.value_matters()) report_dropped_value();
  }
}

std::string Gathering::describe_inputs() const {
  if (being_described_) return "itself";
  being_described_ = true;
  const os::ScopeExit done([this] { being_described_ = false; });

  constexpr std::size_t most_named = 4;
  std::string names;
  std::size_t count = 0;
  for (const Ref<StateBase>& input : inputs_) {
    if (!input->pending() || ++count > most_named) continue;
    names += (names.empty() ? "" : ", ") + input->describe();
  }
  if (count > most_named) names += fmt::format(" and {} more", count - most_named);
  const bool waits_for_one = decider_ == nullptr && one_value_is_enough();
  return fmt::format("{} of [{}]", waits_for_one ? "one" : "all", names);
}

}  // namespace fibloop::detail
