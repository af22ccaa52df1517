#include <fibbench/timeline/sources.hpp>

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/driver/process.hpp>

namespace bench::timeline {
namespace {

bool is_address(const std::string& word) {
  return word.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool is_in(const Call& call, std::initializer_list<std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    return call.file.find(folder) != std::string::npos;
  });
}

bool has_source(const Call& call) {
  return call.line != 0 && std::filesystem::is_regular_file(call.file);
}

bool is_in_library(const Call& call) {
  return is_in(call, {"/include/", "/common/fibloop/", "/common/service/"}) || !has_source(call);
}

bool is_in_runtime(const Call& call) {
  return is_in(call, {"/fibloop/loop/", "/fibloop/async/", "/fibloop/io/", "/fibloop/work/"}) &&
         has_source(call);
}

/// "AsyncSocket::read" for "std::string AsyncSocket::read[abi:cxx11]() [clone .resume]".
std::string plain_name(const Call& call) {
  std::string name = call.function;
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t place = 0; (place = name.find(unnamed)) != std::string::npos;) {
    name.erase(place, unnamed.size());
  }
  for (std::size_t end = 0; (end = name.find('>')) != std::string::npos;) {
    const std::size_t start = std::min(name.rfind('<', end), end);
    name.erase(start, end + 1 - start);
  }
  const bool is_lambda = name.find("operator()") != std::string::npos;
  name.erase(std::min(name.find_first_of("(["), name.size()));
  name.erase(0, name.rfind(' ') + 1);
  // A lambda that is inlined may go by the name of the library function that calls it.
  const bool is_misnamed =
      name.starts_with("std::") || (name.starts_with("fibloop::") && !is_in_runtime(call));
  return is_lambda || is_misnamed ? "a lambda" : name;
}

/// Adds the calls on a stack that belong to the current turn, innermost first. Those are the
/// program's own, or the runtime's where it works by itself, as when it accepts a client.
void add_turn(const std::vector<Call>& stack, Place& place) {
  std::vector<Call> own;
  std::vector<Call> runtime;
  for (const Call& call : stack) {
    // Beyond a generator, a fiber or the runtime's tick lies only whoever gave it its turn.
    const bool is_generator = call.file.ends_with("/coro/generator.hpp");
    if (!own.empty() && (is_generator || call.file.ends_with("/coro/fiber.hpp"))) {
      place.kind = is_generator ? "generators" : "fiber";
      break;
    }
    if (!is_in_library(call)) own.push_back(call);
    if (is_in_runtime(call)) runtime.push_back(call);
    if (call.file.ends_with("/fibloop/loop/tick.cpp")) {
      place.kind = "turn";
      break;
    }
  }
  for (const Call& call : own.empty() ? runtime : own) {
    Call named{plain_name(call), call.file, call.line};
    // The compiler makes several functions of one coroutine, and a call passes through them all.
    const bool repeats = !place.calls.empty() && place.calls.back().function == named.function;
    if (!repeats) place.calls.push_back(std::move(named));
  }
}

/// The names of a program's functions, by the address at which each starts.
std::map<std::uint64_t, std::string> read_symbols(const std::string& program) {
  const Process nm({.command = {"nm", "--demangle", "--defined-only", program}});
  if (nm.wait(std::chrono::seconds(60)) != 0) {
    throw std::runtime_error("nm, from binutils, is missing or cannot read the program");
  }
  std::map<std::uint64_t, std::string> symbols;
  std::istringstream lines(nm.output());
  std::uint64_t start = 0;
  char kind = 0;
  for (std::string name; std::getline(lines >> std::hex >> start >> kind >> std::ws, name);) {
    symbols[start] = name;
  }
  return symbols;
}

}  // namespace

void Sources::look_up(std::span<const Entry> entries, Recording& recording) {
  if (failed_) return;
  std::set<std::string_view> seen;
  std::vector<std::string> addresses;
  for (const Entry& entry : entries) {
    if (!seen.insert(entry.calls).second) continue;
    std::istringstream words(entry.calls);
    for (std::string word; words >> word;) {
      if (is_address(word) && calls_at_.try_emplace(word).second) addresses.push_back(word);
    }
  }

  try {
    constexpr std::size_t most_at_once = 2000;
    for (std::span<const std::string> rest = addresses; !rest.empty();) {
      const std::size_t count = std::min(rest.size(), most_at_once);
      ask_addr2line(recording.program, rest.first(count));
      rest = rest.subspan(count);
    }
  } catch (const std::runtime_error& error) {
    failed_ = true;
    recording.notices.push_back(fmt::format("The source is not shown: {}.", error.what()));
  }
}

void Sources::ask_addr2line(const Program& program, std::span<const std::string> addresses) {
  struct stat status{};
  if (::stat(program.path.c_str(), &status) != 0 || status.st_mtime != program.built) {
    throw std::runtime_error("the program that wrote this trace is gone, or has been built again");
  }
  Launch launch{.command = {"addr2line", "--addresses", "--functions", "--inlines", "--demangle",
                            "--exe=" + program.path}};
  launch.command.insert(launch.command.end(), addresses.begin(), addresses.end());
  const Process addr2line(launch);
  if (addr2line.wait(std::chrono::seconds(60)) != 0) {
    throw std::runtime_error("addr2line, from binutils, is missing or cannot read the program");
  }

  // For each address it prints that, and then two lines for each function, innermost first.
  std::istringstream lines(addr2line.output());
  std::size_t answered = 0;
  for (std::string function, position; std::getline(lines, function);) {
    if (function.starts_with("0x")) {
      ++answered;
    } else if (std::getline(lines, position) && answered > 0 && answered <= addresses.size()) {
      const std::size_t colon = position.rfind(':');
      Call call{function, std::filesystem::path(position.substr(0, colon)).lexically_normal()};
      std::istringstream(position.substr(colon + 1)) >> call.line;
      calls_at_[addresses[answered - 1]].push_back(std::move(call));
    }
  }

  // g++ 16 describes a coroutine by its bare name, without its class. Its symbol has both.
  for (const std::string& address : addresses) {
    std::vector<Call>& calls = calls_at_[address];
    if (calls.empty() || calls.back().function.find('(') != std::string::npos) continue;
    if (is_in_library(calls.back()) || calls.back().function == "main") continue;
    if (symbols_.empty()) symbols_ = read_symbols(program.path);
    const auto next = symbols_.upper_bound(std::strtoull(address.c_str(), nullptr, 16));
    if (next != symbols_.begin()) calls.back().function = std::prev(next)->second;
  }
}

Place Sources::place_of(const std::string& calls) const {
  Place place;
  std::istringstream backtraces(calls);
  for (std::string backtrace; std::getline(backtraces, backtrace, '|');) {
    std::vector<Call> stack;
    std::istringstream words(backtrace);
    for (std::string word; words >> word;) {
      const auto found = calls_at_.find(word);
      if (found == calls_at_.end()) continue;
      stack.insert(stack.end(), found->second.begin(), found->second.end());
    }
    add_turn(stack, place);
  }
  std::ranges::reverse(place.calls);
  return place;
}

}  // namespace bench::timeline
