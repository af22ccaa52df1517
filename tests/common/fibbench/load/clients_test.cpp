// `fibbench latency` and `fibbench load`, run as a user runs them.

#include <gmock/gmock.h>

#include "fixtures.hpp"

using namespace std::literals;
using testing::ContainsRegex;
using testing::HasSubstr;

namespace {

struct Outcome {
  int code;
  std::string output;
  std::string errors;
};

Outcome fibbench(std::vector<std::string> words, const fibloop::os::Address& server) {
  words.insert(words.begin(), FIBLOOP_BIN_DIR "/fibbench");
  words.insert(words.end(), {"--port", std::to_string(server.port())});
  const bench::Process process({.command = words, .descriptor_limit = 256});
  return {process.wait(60s).value(), process.output(), process.errors()};
}

}  // namespace

TEST(Latency, PrintsATimeForEachReply) {
  const auto server = start_stage("stage1_blocking");
  const Outcome outcome = fibbench({"latency", "-n", "010", "--count", "3"}, server.address());
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.output, ContainsRegex("^(fibonacci\\(10\\) = 55 in [^\n]*s\n){3}latency"));
}

TEST(Latency, ReadFramingSendsNoNewline) {
  const std::vector<std::string> words{"latency", "--framing", "read", "--count", "1"};
  EXPECT_THAT(
      fibbench(words, start_stage("stage1_blocking", {"--framing", "read"}).address()).output,
      HasSubstr("832040"));
  const Outcome unanswered = fibbench({"latency", "--framing", "read", "--patience", "0.05"},
                                      start_stage("stage1_blocking").address());
  EXPECT_EQ(unanswered.code, 1);
  EXPECT_THAT(unanswered.errors, ContainsRegex("starved.*--framing read"));
}

TEST(Latency, QuotesTheServersRefusal) {
  const Outcome outcome =
      fibbench({"latency", "-n", "50"}, start_stage("stage1_blocking").address());
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("n must be at most 45"));
}

TEST(Latency, RefusesAReplyThatComesTwice) {
  const ScriptedServer together([](ScriptedServer::Socket& client) {
    client.read();
    std::ignore = client.write("1\n1\n");
  });
  const ScriptedServer late([](ScriptedServer::Socket& client) {
    std::ignore = client.write(client.read());
    std::ignore = client.write(client.read());
    client.read();  // The end of input.
    std::ignore = client.write("1\n");
  });
  for (const ScriptedServer* server : {&together, &late}) {
    const Outcome outcome = fibbench({"latency", "-n", "1", "--count", "2"}, server->address());
    EXPECT_EQ(outcome.code, 1);
    EXPECT_THAT(outcome.errors, HasSubstr("a reply that nobody asked for"));
  }
}

TEST(Clients, AMissingNewlineIsNamedAndNotCalledStarvation) {
  for (const char* command : {"latency", "load"}) {
    const ScriptedServer server([](ScriptedServer::Socket& client) {
      client.read();
      std::ignore = client.write("1");
    });
    const Outcome outcome = fibbench(
        {command, "-n", "1", "--duration", command == "load"sv ? "0.01" : "60", "--patience", "1"},
        server.address());
    EXPECT_EQ(outcome.code, 1);
    EXPECT_THAT(outcome.errors, HasSubstr(R"(received "1"; a reply must end with a newline)"));
  }
}

TEST(Load, AServerThatHangsInMidRunFails) {
  const ScriptedServer server([](ScriptedServer::Socket& client) {
    client.read();
    std::ignore = client.write("1\n");
  });
  const Outcome outcome = fibbench(
      {"load", "--pipeline", "2", "--duration", "0.01", "--patience", "0.5"}, server.address());
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.output, HasSubstr("0 served, 1 starved"));
  EXPECT_THAT(outcome.errors, HasSubstr("the server hangs"));
}

TEST(Load, AFixedRateSendsExactlyItsShare) {
  const Outcome outcome = fibbench({"load", "-c", "4", "--rate", "500", "--duration", "0.199"},
                                   start_stage("stage5_async_socket").address());
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.output, HasSubstr("4 served, 0 starved"));
  EXPECT_THAT(outcome.output, HasSubstr(" 100 answered"));
}

TEST(Load, SaysHowManyClientsStageOneStarves) {
  const Outcome outcome =
      fibbench({"load", "-c", "5", "--duration", "0.05"}, start_stage("stage1_blocking").address());
  EXPECT_THAT(outcome.output, HasSubstr("1 served, 4 starved"));
}

TEST(Load, RefusesWhatItCannotDoAndSaysWhy) {
  // A socket that has connected holds a port on which nobody listens.
  const auto server = start_stage("stage1_blocking");
  bench::Connection holder(server.address());
  const auto nobody = holder.socket().local_address();
  EXPECT_THAT(fibbench({"load"}, nobody).errors, HasSubstr("start a server"));
  EXPECT_THAT(fibbench({"load", "-c", "1000"}, nobody).errors, HasSubstr("ulimit -n"));
  for (const char* bad : {"0", "1.5", "nan", "many", ""}) {
    const Outcome outcome = fibbench({"load", "-c", bad}, nobody);
    EXPECT_EQ(outcome.code, 2) << bad;
    EXPECT_THAT(outcome.errors, HasSubstr("must be a whole number from 1 to"));
  }
}
