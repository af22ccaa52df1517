#include <service/command_line.hpp>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <limits>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <service/fibonacci.hpp>
#include <service/log.hpp>

namespace service {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& wanted,
                         const std::string& given) {
  throw CLI::ValidationError(fmt::format("{} must be {}, not {:?}", name, wanted, given));
}

// CLI11's own conversion would read "010" as octal.
template <typename Number>
Number parse_decimal(const std::string& name, const std::string& text, Number least, Number most) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number);
  const bool in_range = number >= least && number <= most;
  if (result.ec != std::errc{} || result.ptr != end || !in_range) {
    refuse(name, fmt::format("a number from {} to {}", least, most), text);
  }
  return number;
}

}  // namespace

CommandLine::CommandLine(const std::string& description)
    : app_(std::make_unique<CLI::App>(description)) {
  app_->option_defaults()->take_last();
  add_text("--host", options_.host, "HOST", "Address to listen on");
  add_number("--port", options_.port, 0, 65535, "Port to listen on; 0 picks a free one");
  add_number("--backlog", options_.backlog, 1, std::numeric_limits<int>::max(),
             "Connections that may wait to be accepted");
  add_number("--max-n", options_.protocol.max_n, 0, largest_n, "Largest n to compute");
  add_choice("--framing", framing_, {"line", "read"},
             "What ends a request: a newline, or also the end of a read");
  add_flag("--narrate", options_.narrate, "Tell on standard error what the scheduler does");
  add_text("--trace", options_.trace_file, "FILE", "Record the same events as Chrome trace JSON");
}

CommandLine::~CommandLine() = default;

void CommandLine::add_flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
}

void CommandLine::add_text(const std::string& name, std::string& value,
                           const std::string& placeholder, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    if (text.empty() || text.starts_with("--")) refuse(name, "followed by " + placeholder, text);
    value = text;
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name(placeholder)
      ->default_str(value);
}

void CommandLine::add_choice(const std::string& name, std::string& value,
                             const std::vector<std::string>& choices, const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    if (std::ranges::find(choices, text) == choices.end()) {
      refuse(name, fmt::format("{}", fmt::join(choices, " or ")), text);
    }
    value = text;
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name(fmt::format("{}", fmt::join(choices, "|")))
      ->default_str(value);
}

void CommandLine::add_number(const std::string& name, int& value, int least, int most,
                             const std::string& help) {
  const auto store = [=, &value](const std::string& text) {
    value = parse_decimal(name, text, least, most);
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name("N")
      ->default_str(value >= least ? std::to_string(value) : "");
}

void CommandLine::add_seconds(const std::string& name, std::chrono::nanoseconds& value,
                              const std::string& help) {
  using Seconds = std::chrono::duration<double>;
  const auto store = [=, &value](const std::string& text) {
    const double year = Seconds(std::chrono::days(365)).count();
    value =
        std::chrono::ceil<std::chrono::nanoseconds>(Seconds(parse_decimal(name, text, 0.0, year)));
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", Seconds(value).count()));
}

void CommandLine::add_milliseconds(const std::string& name, std::chrono::nanoseconds& value,
                                   const std::string& help) {
  using std::chrono::milliseconds;
  const auto store = [=, &value](const std::string& text) {
    value = milliseconds(parse_decimal(name, text, 0, 60'000));
  };
  app_->add_option_function<std::string>(name, store, help)
      ->type_name("N")
      ->default_str(std::to_string(value / milliseconds(1)));
}

void CommandLine::refuse_options(const std::string& why) { throw CLI::ValidationError(why); }

int CommandLine::run(int argc, char** argv, const std::function<void(const Options&)>& serve) {
  const std::string program = std::filesystem::path(argv[0]).filename();
  try {
    app_->parse(argc, argv);
    options_.protocol.framing = framing_ == "read" ? Framing::read : Framing::line;
    serve(options_);
    return 0;
  } catch (const CLI::Success& help) {
    return app_->exit(help);
  } catch (const CLI::ParseError& error) {
    log(fmt::format("{}: {}; see --help", program, error.what()));
    return 2;
  } catch (const std::exception& error) {
    log(fmt::format("{}: {}", program, error.what()));
    return 1;
  }
}

}  // namespace service
