// Other programs on the loop: one run to its end, and one spoken to while it runs.

#include <fibloop/work/child_process.hpp>

#include <fmt/format.h>

#include <fibloop/io.hpp>

using namespace fibloop;

void run_programs() {
  const CommandResult sorted = await(run_command({"sort"}, "pear\napple\n"));
  fmt::print("{}sort {}\n", sorted.output, sorted.exit.to_string());

  ChildProcess cat({"cat"});
  AsyncSocket answers(cat.output()->detach());
  cat.input()->write("is anyone there?\n");
  fmt::print("{}\n", answers.read_line().value_or("no answer"));
  cat.kill();
  fmt::print("cat {}\n", await(cat.exited()).to_string());
}

int main() { run(run_programs); }
