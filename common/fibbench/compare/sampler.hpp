// Takes samples, and takes them again when the machine was busy with something else.
#pragma once

#include <fibbench/compare/report.hpp>

namespace bench {

class Sampler {
 public:
  /// `retake_budget` is for the whole comparison.
  Sampler(const Machine& machine, Seconds window, Seconds retake_budget)
      : machine_(machine), window_(window), retake_budget_(retake_budget) {}

  /// The first undisturbed sample, or else the least disturbed. Throws if the server fails.
  Sample take(const Scenario& scenario, const Contender& contender);

  int retakes() const { return retakes_; }

 private:
  Sample take_once(const Scenario& scenario, const Contender& contender) const;

  const Machine& machine_;
  Seconds window_;
  Seconds retake_budget_;
  int retakes_ = 0;
};

}  // namespace bench
