// The server contract of stage 10: work that nobody wants any more is stopped.

#include <csignal>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using bench::Connection;
using bench::Server;

using Cancellation = ServerTest;
INSTANTIATE_TEST_SUITE_P(Stages, Cancellation,
                         Values(ServerKind{"stage10", {"stage10_cancellation"}}),
                         PrintToStringParamName());

TEST_P(Cancellation, ARequestPastItsDeadlineGetsAnErrorAndFreesItsWorker) {
  const Server server(launch({"--deadline-ms", "500", "--workers", "1", "--max-n", "93"}));
  EXPECT_THAT(replies_to(server, "10\n93\n20\n10\n"),
              ElementsAre("55", "error: the deadline has passed", "6765", "55"));
  EXPECT_EQ(server.errors(), "");
}

TEST_P(Cancellation, ADeadlineThatNoRequestCouldMeetIsABadOption) {
  const bench::Process server(launch({"--deadline-ms", "50", "--delay-ms", "50"}));
  EXPECT_EQ(server.wait(patience), 2);
  EXPECT_THAT(server.errors(), HasSubstr("--deadline-ms must be more than --delay-ms"));
}

TEST_P(Cancellation, OnlyAServerThatHasRunSaysThatItHasStopped) {
  const bench::Process server(launch({"--help"}));
  EXPECT_EQ(server.wait(patience), 0);
  EXPECT_THAT(server.output(), Not(HasSubstr("stopped")));
}

TEST_P(Cancellation, AResetStopsTheJobEvenBehindUnreadRequestsButAHalfCloseDoesNot) {
  const Server server(launch({"--workers", "1", "--max-n", "93"}));
  Connection leaver(server.address());
  ASSERT_EQ(ask(leaver, "10\n93"), "55");
  leaver.send("93\n");
  leaver.reset();
  EXPECT_THAT(replies_to(server, "38\n"), ElementsAre("39088169"));
  EXPECT_EQ(server.errors(), "");
}

TEST_P(Cancellation, TheGracePeriodEndsEveryKindOfWaitAndMainReturns) {
  for (const char* const delay : {"0", "60000"}) {
    const Server server(
        launch({"--grace", "0.1", "--workers", "1", "--max-n", "93", "--delay-ms", delay}));
    Connection running(server.address());
    Connection queued(server.address());
    Connection deaf(server.address());
    running.send("93\n");
    queued.send("93\n");
    deaf.send(repeated("x\n", 500'000), a_while);
    server.signal(SIGTERM);
    EXPECT_EQ(server.wait(patience), 3);
    EXPECT_THAT(server.output(), EndsWith("\nstopped\n"));
    EXPECT_EQ(server.errors(), "");
  }
}

}  // namespace
