// Takes samples, and takes them again when the machine was busy with something else.
#pragma once

#include <fibbench/compare/report.hpp>

namespace bench {

/// Adds to `sample` the ratio of each of the scenario's paired figures to that in `of_floor`, which
/// was taken right before it. Whatever disturbed the floor then counts against it too.
Sample beside_floor(const Scenario& scenario, Sample sample, const Sample& of_floor);

class Sampler {
 public:
  /// `retake_budget` is for the whole comparison.
  Sampler(const Machine& machine, Contender floor, Seconds retake_budget)
      : machine_(machine), floor_(std::move(floor)), retake_budget_(retake_budget) {}

  /// The first undisturbed sample, or else the least disturbed. Throws if the server fails.
  Sample take(const Table& table, const Contender& contender);

  int retakes() const { return retakes_; }

 private:
  Sample take_once(const Table& table, const Contender& contender) const;
  Sample run(const Table& table, const Contender& contender) const;

  const Machine& machine_;
  Contender floor_;
  Seconds retake_budget_;
  int retakes_ = 0;
};

}  // namespace bench
