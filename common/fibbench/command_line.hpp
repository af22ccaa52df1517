// What the programs behind `fibbench` do with a command line.
#pragma once

#include <cstdio>
#include <string>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <fibloop/os/descriptor.hpp>

namespace bench {

// Each folder's command.cpp adds its subcommands' options, and the callbacks that run them.
void add_load_commands(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_timeline_command(CLI::App& app);

/// Adds an option that takes a plain decimal number. Left to itself, CLI11 would read "010" as
/// octal and let "nan" into any range. `value` is a Number, or an optional one.
template <typename Value, typename Number>
CLI::Option* add_number(CLI::App& command, const std::string& name, Value& value, Number least,
                        Number most, const std::string& help) {
  const auto decimal = [=](std::string& text) {
    double number = 0;
    if (!CLI::detail::lexical_cast(text, number) || !(number >= least && number <= most) ||
        Number(number) != number) {
      return fmt::format("must be a {}number from {} to {}, not {:?}",
                         std::is_integral_v<Number> ? "whole " : "", least, most, text);
    }
    text = fmt::format("{}", Number(number));
    return std::string();
  };
  return command.add_option(name, value, help)->transform(CLI::Validator(decimal, ""));
}

/// Runs the app's callbacks, and returns the exit code. A callback reports failure by throwing:
/// CLI::RuntimeError for a bare exit code, anything else for a message.
inline int run_command_line(CLI::App& app, int argc, char** argv) {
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

}  // namespace bench
