// A command-line option that takes a plain decimal number.
#pragma once

#include <string>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace bench {

/// Left to itself, CLI11 would read "010" as octal and let "nan" into any range.
/// `value` is a Number, or an optional one.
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

}  // namespace bench
