// fibbench: one client for every stage, and for any other server of the protocol.

#include <cstdio>
#include <exception>

#include <fmt/format.h>

#include <fibbench/commands.hpp>
#include <fibloop/os/descriptor.hpp>

int main(int argc, char** argv) {
  CLI::App app("Measures, compares and checks servers of the fibonacci protocol.", "fibbench");
  app.require_subcommand(1);
  bench::add_load_commands(app);
  bench::add_compare_command(app);
  bench::add_check_command(app);
  bench::add_soak_command(app);
  bench::add_timeline_command(app);
  try {
    fibloop::os::raise_descriptor_limit();
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::RuntimeError& failure) {
    return failure.get_exit_code();
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "fibbench: {}; see --help\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "fibbench: {}\n", error.what());
    return 1;
  }
}
