#include <fibloop/trace/fold.hpp>

#include <utility>

namespace fibloop::trace {

void Fold::operator()(const Event& event) {
  if (held_turn_ && event.kind == Kind::yields) {
    held_turn_.reset();
    count_spin();
  } else if (!held_turn_ && event.kind == Kind::runs && yielded_.contains(event.task)) {
    held_turn_ = event;
  } else if (!held_turn_ && event.kind == Kind::polls && just_polled_) {
    count_spin();
  } else {
    report_spins();
    if (held_turn_) next_(*std::exchange(held_turn_, std::nullopt));
    if (event.kind == Kind::yields) yielded_.insert(event.task);
    if (event.kind == Kind::waits || event.kind == Kind::ends) yielded_.erase(event.task);
    just_polled_ = event.kind == Kind::polls;
    next_(event);
  }
}

void Fold::count_spin() {
  const auto now = Clock::now();
  if (spins_++ == 0) first_spin_ = now;
  if (now - first_spin_ >= interval_) report_spins();
}

void Fold::report_spins() {
  if (spins_ > 0) next_({Kind::spins, scheduler, "", std::exchange(spins_, 0)});
}

}  // namespace fibloop::trace
