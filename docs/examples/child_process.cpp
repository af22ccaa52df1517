// Other programs on the loop: one run to its end, and one spoken to while it runs.

#include <fibloop/work/child_process.hpp>

#include <fmt/format.h>

#include <fibloop/async.hpp>

using namespace fibloop;

void run_programs() {
  const CommandResult sorted = await(run_command({"sort"}, "pear\napple\n"));
  fmt::print("{}sort {}\n", sorted.output, sorted.exit.to_string());

  ChildProcess cat({"cat"});
  cat.output()->on_data([&](std::string_view bytes) {
    fmt::print("{}", bytes);
    if (bytes.ends_with('\n')) cat.kill();
  });
  cat.input()->write("is anyone there?\n");
  fmt::print("cat {}\n", await(cat.exited()).to_string());
}

int main() { run(run_programs); }
