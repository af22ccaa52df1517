#include <fibloop/async/detail/gather.hpp>

#include <algorithm>
#include <random>

#include <fibloop/async/detail/task.hpp>
#include <fibloop/os/scope_exit.hpp>

namespace fibloop::detail {
namespace {

std::size_t pick_at_random(std::size_t count) {
  if (Explorer::active != nullptr) return Explorer::active->pick(count);
  thread_local std::minstd_rand generator;
  return generator() % count;
}

void report_dropped_value(StateBase& input) {
  const Task* const task = input.task();
  const DroppedValue error(task != nullptr ? fmt::format("{},", task->label())
                                           : "an input of race(), select() or any()");
  input.mark_observed();
  log_error(std::make_exception_ptr(error));
}

}  // namespace

Entrant::Entrant(Gathering& gathering, const Input& input)
    : gathering_(gathering), result_(&gathering.result_), input_(*input.state) {
  set_cancel_policy(input.policy);
}

Entrant* Entrant::outer() const { return gathering_.outer_.get(); }

bool Entrant::has_lost() const {
  if (!in_race() || gathering_.decider_ == &input_) return false;
  return gathering_.is_decided() || (outer() != nullptr && outer()->has_lost());
}

bool Entrant::must_stand_back() const {
  if (!in_race()) return false;
  const bool rival_attempts = gathering_.attempting_ != nullptr && gathering_.attempting_ != this;
  return rival_attempts || (outer() != nullptr && outer()->must_stand_back());
}

void Entrant::begin_attempt() {
  if (!in_race()) return;
  gathering_.attempting_ = this;
  if (outer() != nullptr) outer()->begin_attempt();
}

void Entrant::end_attempt(const StateBase& operation) {
  bool wins = !operation.pending();
  for (Entrant* level = this; level != nullptr && level->in_race(); level = level->outer()) {
    Gathering& race = level->gathering_;
    race.attempting_ = nullptr;
    wins = wins && race.decides(operation);
    if (!wins || race.decider_ != nullptr) continue;
    race.decider_ = &level->input_;
    race.result_.wait_for_turn();  // To cancel the losers, which may run the user's code.
  }
}

void Entrant::resume() {
  const Ref<StateBase> result = std::move(result_);  // An operation may hold us for longer.
  Link<Entrant>::unlink();
  const bool settled = take_source() != nullptr;
  // The result reports an input's error, unless we had cancelled that input: then it is logged.
  if (input_.rejected() && !was_cancelled()) input_.mark_observed();
  if (gathering_.decider_ == nullptr && settled && gathering_.decides(input_)) {
    gathering_.decider_ = &input_;
    gathering_.cancel_losers();
  }
  if (!gathering_.has_entrants()) gathering_.finish();
}

void Entrant::handle_drop() {
  Link<Entrant>::unlink();
  std::exchange(result_, nullptr)->reject(cancellation());
}

void Gathering::wait_for_inputs() {
  for (const Input& input : inputs_) {
    auto* const entrant = new Entrant(*this, input);  // The list that it waits in owns it.
    (input.state->begun() ? begun_work_ : operations_).push_back(*entrant);
    entrant->wait_for(input.state);
  }
  if (inputs_.empty()) finish();
}

void Gathering::begin_inputs(Entrant* outer) {
  if (is_race()) outer_ = outer;
  wait_for_inputs();
  if (is_race() && !operations_.empty()) {
    // Any of them may go first, or one that is always ready would starve those behind it.
    operations_.shift_forward(pick_at_random(operations_.size()));
  }
  // The first operation of an `all` to happen wins an outer race for them all.
  for (Entrant& entrant : operations_) entrant.input_.begin(is_race() ? &entrant : outer);
}

void Gathering::cancel_inputs() {
  cancel_losers();
  for (Entrant& winner : operations_) winner.cancel();  // Its handlers may still be at work.
}

// Cancelling our waits, and not the inputs themselves, spares an input that others wait for too.
void Gathering::cancel_losers() {
  for (LinkedList<Entrant>* const entrants : {&operations_, &begun_work_}) {
    for (Entrant& entrant : *entrants) {
      const bool goes_on = entrant.input_.pending() && !entrant.was_cancelled();
      if (goes_on && &entrant.input_ != decider_) entrant.cancel();
    }
  }
}

// An input that has settled decides the race at once, although its entrant only resumes later.
bool Gathering::is_decided() const {
  const auto has_won = [this](const Entrant& entrant) {
    return !entrant.input_.pending() && decides(entrant.input_);
  };
  return decider_ != nullptr || std::ranges::any_of(begun_work_, has_won);
}

bool Gathering::decides(const StateBase& input) const {
  if (input.fulfilled()) return is_race();
  // When we are cancelled ourselves, another input may still come up with a real outcome.
  if (result_.cancel_requested() && !input.failed()) return false;
  return rule_ == DecidedBy::first_outcome || rule_ == DecidedBy::first_error;
}

bool Gathering::was_cut_short() const {
  const auto cut_short = [](const Input& input) {
    return !input.state->fulfilled() && !input.state->failed();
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

  outer_.reset();
  for (const auto& [input, policy] : std::exchange(inputs_, {})) {
    if (input->rejected() && result_.failed())
      input->mark_observed();       // The result's error stands for it.
    if (input->shared()) continue;  // Whoever holds its promise can still look.
    if (input->failed()) input->log_if_unobserved();
    if (is_race() && input->holds_item()) report_dropped_value(*input);
  }
}

std::string Gathering::describe_inputs() const {
  if (being_described_) return "itself";
  being_described_ = true;
  const os::ScopeExit done([this] { being_described_ = false; });

  constexpr std::size_t most_named = 4;
  std::string names;
  std::size_t count = 0;
  for (const Input& input : inputs_) {
    if (!input.state->pending() || ++count > most_named) continue;
    names += (names.empty() ? "" : ", ") + input.state->describe();
  }
  if (count > most_named) names += fmt::format(" and {} more", count - most_named);
  return fmt::format("{} of [{}]", decider_ == nullptr && is_race() ? "one" : "all", names);
}

}  // namespace fibloop::detail
