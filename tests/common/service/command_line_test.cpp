// The options that a server adds for itself. The shared ones are tested in tests/servers.

#include <service/command_line.hpp>

#include <gtest/gtest.h>

namespace command_line_test {
namespace {

using namespace std::chrono_literals;

/// The duration that `--grace text` gives; nothing if it is refused.
std::optional<std::chrono::nanoseconds> grace(std::string text) {
  std::chrono::nanoseconds value = 5s;
  service::CommandLine command_line("");
  command_line.add_seconds("--grace", value, "");
  std::string program = "server";
  std::string option = "--grace";
  std::vector<char*> arguments{program.data(), option.data(), text.data()};
  if (command_line.run(3, arguments.data(), [](const service::Options&) {}) != 0) return {};
  return value;
}

TEST(CommandLine, SecondsMayHaveAFractionAndNeverRoundDownToZero) {
  EXPECT_EQ(grace("0"), 0s);
  EXPECT_EQ(grace("2.5"), 2500ms);
  EXPECT_EQ(grace("1e-12"), 1ns);
}

TEST(CommandLine, SecondsMustBeANumberInRange) {
  for (const char* text : {"-1", "nan", "inf", "1e99", "5s", "1,5"}) {
    EXPECT_EQ(grace(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace command_line_test
