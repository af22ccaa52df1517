// The command line of `fibbench timeline`.

#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

#include <fibbench/check/check.hpp>
#include <fibbench/command_line.hpp>
#include <fibbench/timeline/page.hpp>
#include <fibbench/timeline/scenario.hpp>
#include <fibbench/timeline/trace_reader.hpp>
#include <fibloop/os/error.hpp>

namespace bench::timeline {
namespace {

namespace fs = std::filesystem;

void write_page(Recording recording, const std::string& path) {
  Sources sources;
  const std::string page = page_showing('[' + batch_json(recording, sources) + ']');
  std::ofstream file(path);
  if (!(file << page << std::flush)) fibloop::os::throw_errno("cannot write " + path);

  // The page itself may have gone to standard output.
  std::error_code absent;
  const bool is_file = fs::is_regular_file(path) && !fs::equivalent(path, "/dev/stdout", absent);
  for (const std::string& notice : recording.notices) {
    fmt::print(is_file ? stdout : stderr, "{}\n", notice);
  }
  if (is_file) fmt::print("Open this page in a browser: {}\n", fs::absolute(path).string());
}

}  // namespace
}  // namespace bench::timeline

void bench::add_timeline_command(CLI::App& app) {
  using namespace timeline;
  struct Arguments {
    timeline::Target target;  // Without --record, its command is the trace.
    std::string html;
    bool record = false;
    int stage = 1;
  };
  const auto arguments = std::make_shared<Arguments>();

  CLI::App& command = *app.add_subcommand("timeline", "Turn a trace into a page to step through");
  command
      .add_option("TRACE", arguments->target.command,
                  "A file that a server's --trace wrote, or - for standard input")
      ->required();
  command.add_option("--html", arguments->html, "The page to write")->required()->type_name("FILE");
  command.add_flag("--record", arguments->record,
                   "In place of TRACE, take `-- COMMAND` and trace that server with a few clients");
  add_number(command, "--port", arguments->target.port, 1, 65535,
             "Where the server listens, if it does not print that");
  command.add_flag("--system-calls", arguments->target.system_calls,
                   "Show the server's system calls, even if it can write a trace");
  add_number(command, "--stage", arguments->stage, 1, check::last_stage,
             "Have the clients do what shows this stage's idea")
      ->needs("--record");

  command.callback([arguments] {
    const auto& [target, html, record, stage] = *arguments;
    if (!record && (target.command.size() > 1 || target.port != 0 || target.system_calls)) {
      throw CLI::ValidationError("give one trace, or --record before a server's command");
    }
    const std::string trace = target.command[0] == "-" ? "/dev/stdin" : target.command[0];
    for (const std::string& input : record ? target.command : std::vector{trace}) {
      if (std::error_code absent; fs::equivalent(input, html, absent)) {
        throw std::runtime_error(
            fmt::format("the page would overwrite {}; give --html another name", input));
      }
    }
    Recording recording = record ? record_scenario(target, stage) : read_trace(trace);
    if (!record) recording.title = fs::path(trace).filename();
    write_page(std::move(recording), html);
  });
}
