#include <fibloop/trace/fold.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace fibloop::trace {

void Fold::operator()(const Event& event) {
  if (held_turn_ && event.kind == Kind::yields) {
    held_turn_.reset();
    count_spin();
  } else if (!held_turn_ && event.kind == Kind::runs && yielded_.contains(event.task)) {
    held_turn_ = event;
  } else if (!held_turn_ && repeated_ == 0 && event.kind == Kind::polls && !recent_.empty() &&
             recent_.back().kind == Kind::polls) {
    count_spin();
  } else if (!held_turn_ && !fruitless_round_.empty() && event == fruitless_round_[repeated_]) {
    repeated_ = (repeated_ + 1) % fruitless_round_.size();
    if (repeated_ == 0) count_spin();
  } else {
    report_spins();
    std::vector<Event> held = std::exchange(fruitless_round_, {});
    held.resize(std::exchange(repeated_, 0));
    if (held_turn_) held.push_back(*std::exchange(held_turn_, std::nullopt));
    for (const Event& earlier : held) pass_on(earlier);
    pass_on(event);
  }
}

void Fold::pass_on(const Event& event) {
  if (event.kind == Kind::yields) yielded_.insert(event.task);
  if (event.kind == Kind::waits || event.kind == Kind::ends) yielded_.erase(event.task);
  recent_.push_back(event);
  constexpr std::array idle_round{Kind::polls, Kind::wakes, Kind::runs, Kind::waits, Kind::polls};
  if (recent_.size() > idle_round.size()) recent_.pop_front();
  if (std::ranges::equal(recent_, idle_round, {}, &Event::kind)) {
    fruitless_round_.assign(recent_.begin() + 1, recent_.end());
  }
  next_(event);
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
