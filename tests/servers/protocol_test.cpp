// The server contract: requests, replies and framing.

#include <csignal>

#include <gmock/gmock.h>

#include <support/observe.hpp>
#include <support/servers.hpp>

namespace {

using namespace support;
using namespace testing;
using namespace std::string_literals;
using bench::Connection;
using bench::Server;

using Protocol = ServerTest;
INSTANTIATE_TEST_SUITE_P(All, Protocol, servers(), PrintToStringParamName());

TEST_P(Protocol, RepliesWithFibonacciNumbersInRequestOrder) {
  const Server server(launch());
  EXPECT_THAT(replies_to(server, "30\n0\n25\n1\n2\n10\n"),
              ElementsAre("832040", "0", "75025", "1", "1", "55"));
}

TEST_P(Protocol, AcceptsBlanksCrlfAPlusAndLeadingZerosAndSkipsBlankLines) {
  const Server server(launch());
  EXPECT_THAT(replies_to(server, "10\r\n \t10\t \n\n+10\n \r\n010\n"),
              ElementsAre("55", "55", "55", "55"));
}

TEST_P(Protocol, EndOfInputFinishesTheLastLineAndEveryReplyArrives) {
  const Server server(launch());
  EXPECT_THAT(replies_to(server, "10\r\n 20 \nabc\n30"),
              ElementsAre("55", "6765", StartsWith("error: "), "832040"));
}

TEST_P(Protocol, ARequestSplitBetweenReadsIsOneRequest) {
  const Server server(launch());
  Connection client(server.address());
  client.send("10\n2");
  EXPECT_EQ(client.read_line(patience), "55");  // So the server has read the "2".
  EXPECT_EQ(ask(client, "0"), "6765");
}

TEST_P(Protocol, ABatchOfManyReadsGetsEveryReplyInOrder) {
  const Server server(launch());
  std::string batch;
  std::vector<std::string> expected;
  for (int round = 0; round < 1000; ++round) {
    batch += "20\n3\n11\r\n";
    expected.insert(expected.end(), {"6765", "2", "89"});
  }
  EXPECT_EQ(replies_to(server, batch), expected);
}

TEST_P(Protocol, AReplyDoesNotWaitForALaterHeavyRequest) {
  const Server server(launch({"--max-n", "93"}));
  Connection client(server.address());
  EXPECT_EQ(ask(client, "10\n93"), "55");
  // The recursion needs centuries for 93, where a table or a memo would answer at once.
  EXPECT_TRUE(keeps_busy(server));
  EXPECT_EQ(client.read_line({}), std::nullopt);
}

TEST_P(Protocol, EachBadLineGetsOneErrorWithItsCauseAndTheConnectionGoesOn) {
  const Server server(launch());
  const auto error = [](const char* cause) {
    return AllOf(StartsWith("error: "), HasSubstr(cause));
  };
  EXPECT_THAT(replies_to(server, "ten\n-1\n2.5\n46\n" + std::string(10'000, '1') + "\n10\n"),
              ElementsAre(error("not a number"), error("negative"), error("whole number"),
                          error("at most 45"), error("1024 bytes"), "55"));
}

TEST_P(Protocol, AnErrorDoesNotEchoTheClientsBytes) {
  const Server server(launch());
  EXPECT_THAT(replies_to(server, "\x1b[2J\0\xff secret\n"s),
              ElementsAre(AllOf(MatchesRegex("error: [ -~]+"), Not(HasSubstr("secret")))));
}

TEST_P(Protocol, StoppingAndContinuingTheServerLosesNoConnection) {
  const Server server(launch());
  Connection client(server.address());
  ASSERT_EQ(ask(client, "10"), "55");
  ASSERT_TRUE(GetParam().has(spins) || falls_asleep(server));
  server.signal(SIGSTOP);  // Like Ctrl-Z and fg, this makes epoll_wait fail with EINTR.
  ASSERT_TRUE(reaches_state(server, 'T'));
  server.signal(SIGCONT);
  EXPECT_EQ(ask(client, "20"), "6765");
}

TEST_P(Protocol, MaxNIsTheLargestRequestServed) {
  const Server server(launch({"--max-n", "10"}));
  EXPECT_THAT(replies_to(server, "10\n11\n"), ElementsAre("55", "error: n must be at most 10"));
}

TEST_P(Protocol, ReadFramingAnswersAClientThatSendsNoNewline) {
  const Server server(launch({"--framing", "read"}));
  Connection client(server.address());
  client.send("30");
  EXPECT_EQ(client.read_line(patience), "832040");
  client.send("10\n20");
  EXPECT_EQ(client.read_line(patience), "55");
  EXPECT_EQ(client.read_line(patience), "6765");
  EXPECT_EQ(complaints(server), "");
}

TEST_P(Protocol, LineFramingAwaitsTheNewlineAndNamesTheOptionOnce) {
  const Server server(launch());
  {
    Connection client(server.address());
    client.send("1");
    EXPECT_TRUE(logs(server, "--framing read"));
    EXPECT_EQ(ask(client, "0"), "55");
  }
  EXPECT_THAT(replies_to(server, "20"), ElementsAre("6765"));
  EXPECT_EQ(occurrences(complaints(server), "\n"), 1);
}

TEST_P(Protocol, RequestsGoodOrBadPrintNothing) {
  const Server server(launch());
  EXPECT_THAT(replies_to(server, "10\nabc\n"), SizeIs(2));
  EXPECT_THAT(server.output(), MatchesRegex("listening on 127\\.0\\.0\\.1:[1-9][0-9]*\n"));
  EXPECT_EQ(complaints(server), "");
}

}  // namespace
