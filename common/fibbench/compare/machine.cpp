#include <fibbench/compare/machine.hpp>

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>
#include <numbers>

#include <fmt/format.h>

#include <fibbench/driver/usage.hpp>
#include <fibbench/load/crowd.hpp>
#include <fibloop/os/error.hpp>
#include <service/fibonacci.hpp>

namespace bench {
namespace {

std::string processor_name(const std::string& otherwise) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return otherwise;
}

std::vector<int> usable_cores() {
  cpu_set_t usable{};
  fibloop::os::checked(::sched_getaffinity(0, sizeof usable, &usable), "list the usable cores");
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &usable)) cores.push_back(core);
  }
  return cores;
}

// In CPU time, which other programs on the machine cannot stretch.
Seconds time_fibonacci(int n) {
  const std::clock_t start = std::clock();
  service::fibonacci(n);
  return Seconds(double(std::clock() - start) / CLOCKS_PER_SEC);
}

int choose_heavy_n() {
  // Each step of n multiplies the time by the golden ratio, so this stops nearest to 35 ms.
  const Seconds enough = Seconds(0.035) / std::sqrt(std::numbers::phi);
  int n = 20;
  while (n < 45 && time_fibonacci(n) < enough) ++n;
  return n;
}

}  // namespace

Machine Machine::examine() {
  utsname system{};
  ::uname(&system);
  const int heavy_n = choose_heavy_n();
  return {.processor = processor_name(system.machine),
          .kernel = fmt::format("{} {}", system.sysname, system.release),
          .cores = usable_cores(),
          .most_connections = std::min(wanted_connections, Crowd::capacity()),
          .heavy_n = heavy_n,
          .heavy_time = time_fibonacci(heavy_n)};
}

void pin(pid_t process, const std::vector<int>& cores) {
  cpu_set_t set{};
  for (const int core : cores) CPU_SET(core, &set);
  for (const auto& thread : proc_entries(process, "task")) {
    const int result = ::sched_setaffinity(std::stoi(thread.filename()), sizeof set, &set);
    if (result < 0 && errno != ESRCH) fibloop::os::throw_errno("pin a thread");
  }
}

}  // namespace bench
