#include <fibbench/driver/usage.hpp>

#include <ctime>
#include <fstream>
#include <string>

namespace bench {
namespace {

std::filesystem::path proc_folder(pid_t process) { return "/proc/" + std::to_string(process); }

std::size_t kilobytes_field(const std::filesystem::path& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name)) return std::stoul(line.substr(name.size())) * 1024;
  }
  return 0;
}

std::size_t pages_and_their_tables(pid_t process, std::string_view kind) {
  std::size_t total = 0;
  for (const pid_t member : family_of(process)) {
    // smaps_rollup counts the pages; the VmRSS in status is only an estimate.
    total += kilobytes_field(proc_folder(member) / "smaps_rollup", kind) +
             kilobytes_field(proc_folder(member) / "status", "VmPTE:");
  }
  return total;
}

}  // namespace

std::vector<std::filesystem::path> proc_entries(pid_t process, std::string_view folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code gone;
  std::filesystem::directory_iterator entry(proc_folder(process) / folder, gone);
  for (; entry != end(entry); entry.increment(gone)) entries.push_back(*entry);
  return entries;
}

std::vector<pid_t> family_of(pid_t process) {
  std::vector<pid_t> family{process};
  for (std::size_t next = 0; next < family.size(); ++next) {
    for (const auto& thread : proc_entries(family[next], "task")) {
      std::ifstream children(thread / "children");
      for (pid_t child = 0; children >> child;) family.push_back(child);
    }
  }
  return family;
}

std::chrono::nanoseconds cpu_time(pid_t process) {
  std::chrono::nanoseconds total{};
  for (const pid_t member : family_of(process)) {
    clockid_t clock = 0;
    timespec time{};
    if (::clock_getcpuclockid(member, &clock) == 0 && ::clock_gettime(clock, &time) == 0) {
      total += std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    }
  }
  return total;
}

std::size_t memory_used(pid_t process) { return pages_and_their_tables(process, "Rss:"); }

std::size_t memory_written(pid_t process) { return pages_and_their_tables(process, "Anonymous:"); }

std::size_t open_descriptors(pid_t process) {
  std::size_t total = 0;
  for (const pid_t member : family_of(process)) total += proc_entries(member, "fd").size();
  return total;
}

}  // namespace bench
