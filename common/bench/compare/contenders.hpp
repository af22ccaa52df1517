// The servers that can be compared.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <bench/compare/machine.hpp>

namespace bench {

/// Which comparison a server or a scenario belongs to by default.
enum class Suite : std::uint8_t { stages, peers, both };

struct Contender {
  std::string name;
  std::string description;
  Suite suite = Suite::both;
  std::vector<std::string> command;  ///< Its program is beside fibbench, if it has been built.
  std::string remedy;                ///< How to get a program that is missing.
  bool simulates_io = false;         ///< Whether it takes --wait-ms.
  /// fibloop's runtime polls only if it sees a second core for others to run on, as our client has.
  bool pinned_after_start = false;
};

std::vector<Contender> all_contenders(const Machine& machine);

}  // namespace bench
