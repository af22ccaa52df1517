// A short soak of the real servers, and proof that a soak can fail.

#include <gmock/gmock.h>

#include <support/servers.hpp>

namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Words = std::vector<std::string>;

struct Report {
  int code;
  std::string text;
};

Report soak(const Words& server, const Words& options = {}) {
  Words command{FIBLOOP_BIN_DIR "/fibbench", "soak", "--rounds", "1", "--seed", "7"};
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), server.begin(), server.end());
  const bench::Process process({.command = command});
  const int code = process.wait(100s).value_or(-1);
  return {code, process.output() + process.errors()};
}

class ShortSoak : public support::ServerTest {};

TEST_P(ShortSoak, FindsNoWrongReplyAndNoLeak) {
  const bool plain = std::string_view(FIBLOOP_SANITIZE).empty();
  const Report report = soak(launch().command, plain ? Words{} : Words{"--sanitized"});
  EXPECT_EQ(report.code, 0) << report.text;
  EXPECT_THAT(report.text, HasSubstr("2,500 connections"));
}

INSTANTIATE_TEST_SUITE_P(, ShortSoak, support::servers(), testing::PrintToStringParamName());

void expect_caught(const std::string& fault, const std::string& words) {
  const Report report = soak({FIBLOOP_BIN_DIR "/soak_faulty_server", "--port=0", "--fault", fault});
  EXPECT_EQ(report.code, 1);
  EXPECT_THAT(report.text, HasSubstr(words));
}

TEST(Soak, CatchesRepliesOutOfOrder) { expect_caught("reorders", "wrong reply to "); }
TEST(Soak, CatchesLostReplies) { expect_caught("loses", "closed with "); }
TEST(Soak, CatchesAReplyTooMany) { expect_caught("repeats", "nobody asked for"); }
TEST(Soak, CatchesACrash) { expect_caught("crashes", "ended with code 137"); }
TEST(Soak, CatchesALoggedFailure) { expect_caught("logs", "a task failed"); }
TEST(Soak, CatchesLeakedDescriptors) { expect_caught("leaks-descriptors", "descriptors grew"); }
TEST(Soak, CatchesLeakedMemory) { expect_caught("leaks-memory", "memory grew"); }

}  // namespace
