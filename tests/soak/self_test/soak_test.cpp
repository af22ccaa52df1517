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
  const std::string fibbench = FIBLOOP_BIN_DIR "/fibbench";
  Words command{fibbench, "soak", "--rounds", "1", "--seed", "7"};
  command.insert(command.end(), options.begin(), options.end());
  command.emplace_back("--");
  command.insert(command.end(), server.begin(), server.end());
  const bench::Process process({.command = command});
  const int code = process.wait(100s).value_or(-1);
  return {code, process.output() + process.errors()};
}

void expect_a_clean_soak(const Words& server, Words options = {}) {
  if (!std::string_view(FIBLOOP_SANITIZE).empty()) options.emplace_back("--sanitized");
  const Report report = soak(server, options);
  EXPECT_EQ(report.code, 0) << report.text;
  EXPECT_THAT(report.text, HasSubstr("2,500 connections"));
}

class ShortSoak : public support::ServerTest {};

TEST_P(ShortSoak, FindsNoWrongReplyAndNoLeak) { expect_a_clean_soak(launch().command); }

// Stages 1 and 2 take longest, and are left to `make soak`.
INSTANTIATE_TEST_SUITE_P(, ShortSoak,
                         support::servers_without(support::one_client | support::spins),
                         testing::PrintToStringParamName());

TEST(Soak, FindsNoWrongReplyAndNoLeakOverHttpAndWebSocket) {
  if (!FIBLOOP_HAS_WEB) GTEST_SKIP() << "needs libssl-dev";
  const std::string capstone = FIBLOOP_BIN_DIR "/capstone";
  expect_a_clean_soak({capstone, "--port", "0", "--http", "0"}, {"--http"});
}

std::string complaint_about(const std::string& fault) {
  const Report report = soak({FIBLOOP_BIN_DIR "/soak_faulty_server", "--port=0", "--fault", fault});
  EXPECT_EQ(report.code, 1);
  return report.text;
}

TEST(Soak, CatchesRepliesThatAreOutOfOrderLostOrUnasked) {
  EXPECT_THAT(complaint_about("reorders"), HasSubstr("wrong reply to "));
  EXPECT_THAT(complaint_about("loses"), HasSubstr("closed with "));
  EXPECT_THAT(complaint_about("repeats"), HasSubstr("nobody asked for"));
}

TEST(Soak, CatchesACrash) {
  EXPECT_THAT(complaint_about("crashes"), HasSubstr("ended with code 137"));
}

TEST(Soak, CatchesLeaksAndLoggedFailuresThoughEveryReplyIsRight) {
  EXPECT_THAT(complaint_about("decays"),
              testing::AllOf(HasSubstr("descriptors grew by 25"), HasSubstr("memory grew"),
                             HasSubstr("it logged a failure"), HasSubstr("a task failed")));
}

}  // namespace
