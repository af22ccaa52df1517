// Which probes there are, and what each stage may fail.
#pragma once

#include <fibbench/check/probes.hpp>

namespace bench::check {

/// A failure that some stages have on purpose.
struct Wall {
  int first_stage = 0;  ///< The stage that comes up against it.
  int removed_in = 0;
  const Cause* cause = nullptr;
  std::string_view lesson;
};

struct Probe {
  std::string_view name;
  std::string (*run)(Trial&);
  int first_stage = 0;  ///< If not 0, it is run only from that stage on, or by name.
  /// The opening probes share a server, one after another. The others may run side by side.
  bool opens = false;
  std::string options;  ///< Added to the server's command.
  Wall wall;
};

/// In the order of the report.
const std::vector<Probe>& all_probes();

}  // namespace bench::check
