// fibbench: one client for every stage, and for any other server of the protocol.

#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include <fibbench/command_line.hpp>
#include <fibloop/os/error.hpp>

/// Replaces this process with the program fibbench_NAME, which `make NAME` builds. Such subcommands
/// are programs of their own, so that a learner's first `make` need not compile them.
[[noreturn]] static void hand_over_to(const std::string& name, char** arguments) {
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("fibbench_" + name);
  ::execv(program.c_str(), arguments);
  if (errno != ENOENT) fibloop::os::throw_errno("cannot run " + program);
  throw std::runtime_error(fmt::format("`{0}` is not built yet; run `make {0}` first", name));
}

int main(int argc, char** argv) {
  CLI::App app("Measures, compares and checks servers of the fibonacci protocol.", "fibbench");
  app.require_subcommand(1);
  bench::add_load_commands(app);
  bench::add_compare_command(app);
  bench::add_check_command(app);
  bench::add_timeline_command(app);
  const auto add_program = [&](const std::string& name, const std::string& description) {
    app.add_subcommand(name, description)->preparse_callback([=](std::size_t remaining) {
      hand_over_to(name, argv + argc - remaining - 1);
    });
  };
  add_program("live", "Watch a server in a browser while it runs");
  add_program("soak", "Keep a server under good and bad clients, and look for faults");
  return bench::run_command_line(app, argc, argv);
}
