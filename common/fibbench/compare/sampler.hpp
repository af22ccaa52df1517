// Takes samples, and takes them again when the machine was busy with something else.
#pragma once

#include <fibbench/compare/report.hpp>

namespace bench {

/// Adds to `sample` the ratio of each of the scenario's paired figures to that in `of_floor`, which
/// was taken right before it. Whatever disturbed the floor then counts against it too.
Sample beside_floor(const Scenario& scenario, Sample sample, const Sample& of_floor);

/// The first undisturbed sample, or else the least disturbed. Retakes are charged to the report's
/// budget. Throws if the server fails.
Sample take_sample(Report& report, const Table& table, const Contender& contender);

}  // namespace bench
