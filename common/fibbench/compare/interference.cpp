#include <fibbench/compare/interference.hpp>

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <sstream>
#include <string>

#include <fibbench/driver/usage.hpp>

namespace bench {
namespace {

/// The unit of /proc/stat: 10 ms.
Seconds clock_tick() { return Seconds(1.0 / double(::sysconf(_SC_CLK_TCK))); }

}  // namespace

CoreTimes CoreTimes::parse(std::istream& proc_stat, const std::vector<int>& cores) {
  CoreTimes times;
  for (std::string line; std::getline(proc_stat, line) && line.starts_with("cpu");) {
    std::istringstream fields(line);
    std::string name;
    struct {
      double user, nice, system, idle, iowait, irq, softirq, steal;
    } ticks{};
    fields >> name >> ticks.user >> ticks.nice >> ticks.system >> ticks.idle >> ticks.iowait >>
        ticks.irq >> ticks.softirq >> ticks.steal;
    if (name == "cpu" || std::ranges::count(cores, std::stoi(name.substr(3))) == 0) continue;

    times.idle += (ticks.idle + ticks.iowait) * clock_tick();
    times.stolen += ticks.steal * clock_tick();
    // Loopback traffic is delivered in soft interrupts, so our own load causes a lot of them. A
    // kernel that times interrupts leaves them out of a process's CPU time. One that does not, and
    // so shows no hard interrupts, has included them, and they must not count twice.
    if (ticks.irq > 0) times.interrupts += (ticks.irq + ticks.softirq) * clock_tick();
  }
  return times;
}

// The kernel times idleness exactly, but only samples what a busy core does. So the others' time is
// taken to be whatever is neither idle nor ours.
Seconds taken_by_others(const CoreTimes& before, const CoreTimes& after, Seconds offered,
                        Seconds ours) {
  if (after.idle == Seconds()) return {};  // Some sandboxes show only zeros.
  const Seconds left_over =
      offered - (after.idle - before.idle) - (after.interrupts - before.interrupts) - ours;
  // Some kernels count stolen time as the running process's, which hides it from that sum.
  return std::max(left_over, after.stolen - before.stolen);
}

void InterferenceMeter::stop() {
  const Reading end = read();
  const auto count = double(cores_.size());
  const Seconds offered = (end.time - start_.time) * count;
  const Seconds rounding = clock_tick() * count;
  offered_ += offered;
  taken_ += taken_by_others(start_.cores, end.cores, offered, end.ours - start_.ours) - rounding;
}

InterferenceMeter::Reading InterferenceMeter::read() const {
  // The server comes first, because going through its threads may itself take a while.
  Seconds ours = cpu_time(server_);
  ours += Seconds(double(std::clock()) / CLOCKS_PER_SEC);
  std::ifstream proc_stat("/proc/stat");
  return {ours, CoreTimes::parse(proc_stat, cores_), std::chrono::steady_clock::now()};
}

}  // namespace bench
