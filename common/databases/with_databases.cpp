// Usage: with_databases KIND... -- COMMAND...
// Starts throwaway servers, runs the command, and removes them. The command finds their addresses
// in SQL_URL (for the kind postgres or mariadb) and REDIS_URL (for redis).

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <fmt/format.h>

#include <databases/database.hpp>

namespace {

constexpr int not_installed = 77;  // What CTest is told to count as skipped.

volatile std::sig_atomic_t stop_signal = 0;

/// Ctrl-C ends the command, and leaves us to clean up.
void outlive_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int number) { stop_signal = number; };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) ::sigaction(number, &action, nullptr);
}

int run(char** command) {
  pid_t child = 0;
  if (const int error = ::posix_spawnp(&child, command[0], nullptr, nullptr, command, environ)) {
    throw std::system_error(error, std::generic_category(), std::string("run ") + command[0]);
  }
  int status = 0;
  do {
    if (stop_signal != 0) ::kill(child, stop_signal);
  } while (::waitpid(child, &status, 0) < 0 && errno == EINTR);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int main(int argc, char** argv) try {
  char** const end = argv + argc;
  char** const dashes = std::find(argv, end, std::string_view("--"));
  const auto is_kind = [](std::string_view word) {
    return word == "postgres" || word == "mariadb" || word == "redis";
  };
  if (end - dashes < 2 || !std::all_of(argv + 1, dashes, is_kind)) {
    throw std::invalid_argument("usage: with_databases [postgres|mariadb] [redis] -- COMMAND...");
  }

  outlive_stop_signals();
  std::vector<std::unique_ptr<bench::Database>> databases;
  for (const std::string& kind : std::vector<std::string>(argv + 1, dashes)) {
    if (!databases.emplace_back(bench::Database::start(kind))) {
      fmt::print(stderr, "{} is not installed: run `make deps-all`\n", kind);
      return not_installed;
    }
    ::setenv(kind == "redis" ? "REDIS_URL" : "SQL_URL", databases.back()->url().c_str(), 1);
  }
  return run(dashes + 1);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
