#include <bench/data/comparison.hpp>

#include <fmt/format.h>

#include <fibbench/load/turns.hpp>
#include <fibloop/async.hpp>

namespace bench::data {
using namespace fibloop;

namespace {

constexpr std::chrono::milliseconds sample_time{250};
constexpr Target target = at_least(0.95);

Contender in_a_fiber(const Contender& contender, bool spin) {
  return [contender, spin] {
    const Loop loop({.spin = spin});
    return await(spawn(contender));
  };
}

}  // namespace

void verify(bool right) {
  if (!right) throw std::runtime_error("a reply was wrong");
}

double rate_of(const std::function<void()>& call) {
  call();
  const auto start = std::chrono::steady_clock::now();
  int calls = 0;
  for (; std::chrono::steady_clock::now() - start < sample_time; ++calls) call();
  return calls / Seconds(std::chrono::steady_clock::now() - start).count();
}

void compare(const std::string& scenario, const Contender& ours,
             const std::vector<Yardstick>& yardsticks, Report& report) {
  fmt::print(stderr, "Measuring {}\n", scenario);
  std::vector<Contender> contenders{in_a_fiber(ours, true), in_a_fiber(ours, false)};
  for (const Yardstick& yardstick : yardsticks) contenders.push_back(yardstick.measure);
  const auto rates =
      take_turns(contenders, rounds, [](const Contender& measure) { return measure(); });
  const std::vector<double>& spinning = rates[0];
  const std::vector<double>& sleeping = rates[1];
  const std::span theirs = std::span(rates).subspan(2);

  for (std::size_t index = 0; index < yardsticks.size(); ++index) {
    report.rates.push_back({index == 0 ? scenario : "", yardsticks[index].name,
                            show(Figure(theirs[index]), Unit::rate),
                            show(ratio_of(spinning, theirs[index]), Unit::ratio),
                            show(ratio_of(sleeping, theirs[index]), Unit::ratio)});
  }
  report.verdicts.push_back({scenario, ratio_of(spinning, theirs.front()), target});
}

}  // namespace bench::data
