// The sentences that go with each table. They are derived from its figures, so a server that
// behaves otherwise than the workshop expects is described as it behaved.
#pragma once

#include <string>

#include <fibbench/compare/report.hpp>

namespace bench {

std::string explain_two_heavy(const Table& table);
std::string explain_idle(const Table& table);
std::string explain_throughput(const Table& table);
std::string explain_single(const Table& table);
std::string explain_pipelined(const Table& table);
std::string explain_holding(const Machine& machine, const Table& table);
std::string explain_mixed(const Machine& machine, const Table& table);
std::string explain_short(const Table& table);
std::string explain_fixed_rates(const Table& table);
std::string explain_bursts(const Table& table);

/// The scenario's own sentences, and then which servers were disturbed. Each failure starts a new
/// line.
std::string explain(const Table& table);

}  // namespace bench
