// The command line of `fibbench timeline`.

#include <filesystem>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

#include <bench/commands.hpp>
#include <bench/timeline/page.hpp>
#include <bench/timeline/scenario.hpp>
#include <bench/timeline/trace_reader.hpp>

void bench::add_timeline_command(CLI::App& app) {
  struct Arguments {
    std::vector<std::string> source;
    std::string html;
    bool record = false;
  };
  const auto arguments = std::make_shared<Arguments>();

  CLI::App& command = *app.add_subcommand("timeline", "Turn a trace into a page to step through");
  command.add_option("TRACE", arguments->source, "A file that a server's --trace wrote")
      ->required();
  command.add_option("--html", arguments->html, "The page to write")->required()->type_name("FILE");
  command.add_flag("--record", arguments->record,
                   "In place of TRACE, take `-- COMMAND` and trace that server with three clients");

  command.callback([arguments] {
    const auto& [source, html, record] = *arguments;
    if (!record && source.size() > 1) {
      throw CLI::ValidationError("give one trace, or --record before a server's command");
    }
    if (std::error_code absent; std::filesystem::equivalent(source.front(), html, absent)) {
      throw std::runtime_error(
          fmt::format("the page would overwrite {}; give --html another name", source.front()));
    }
    const timeline::Trace trace =
        record ? timeline::record_scenario(source) : timeline::read_trace(source.front());
    timeline::write_page(trace, std::filesystem::path(source.front()).filename(), html);
    for (const std::string& notice : trace.notices) fmt::print("{}\n", notice);
    fmt::print("Open this page in a browser: {}\n", std::filesystem::absolute(html).string());
  });
}
