// The servers that can be compared.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fibbench/compare/machine.hpp>

namespace bench {

/// Which comparison a server or a scenario belongs to by default.
enum class Suite : std::uint8_t { stages, peers, both };

struct Contender {
  std::string name;
  std::string description;
  Suite suite = Suite::both;
  std::vector<std::string> command;  ///< It starts with a full path, which is missing if not built.
  std::string package;               ///< What must be installed for it, if that is optional.
  bool simulates_io = false;         ///< Whether it takes --wait-ms.
  /// For fibloop's runtime, which polls briefly only if it sees two cores when it starts.
  bool pinned_after_start = false;
  /// How long it may take to reach its speed, if it compiles its code as it goes.
  Seconds warm_up{};

  /// How to get its program, if that is missing.
  std::string remedy() const;
};

std::vector<Contender> all_contenders(const Machine& machine);

/// A user's server, from "NAME=COMMAND". It is started once, to see that it announces an address.
/// Throws std::runtime_error if it does not, or if one of the `others` has that name.
Contender own_contender(const std::string& definition, const std::vector<Contender>& others);

}  // namespace bench
