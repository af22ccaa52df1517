// The rows of `make compare-http`. To add one, put a line in server_rows.cpp or client_rows.cpp,
// and give each contender the route that it asks for.
#pragma once

#include <functional>

#include <bench/http/servers.hpp>

namespace bench {

struct Contender {
  std::string name;
  std::function<Run()> run;
  double wanted = 0;  ///< The least that fibloop's speed should be, as a multiple of this one's.
};

struct Row {
  std::string name;
  std::vector<Contender> contenders;  ///< The first is fibloop.
  bool by_cpu = false;                ///< Set where the load is slower than the servers.
};

/// The part of the usual length that a run of a minor row takes.
inline constexpr double brief_share = 0.4;

/// `length` is that of one run.
std::vector<Row> server_rows(const Servers& servers, Seconds length);
std::vector<Row> client_rows(const Servers& servers, Seconds length, const std::vector<int>& core);
std::vector<Row> every_core_rows(Seconds length, const std::vector<int>& cores);

}  // namespace bench
