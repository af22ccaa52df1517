// The resolver against dnsmasq, and against a mock where the timing matters.

#include <common/fibloop/dns/mock_server.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> addresses_of(const std::string& host, const dns::Options& options) {
  std::vector<std::string> texts;
  for (const os::Address& address : result_of(dns::resolve(host, 80, options))) {
    texts.push_back(address.to_string());
  }
  return texts;
}

class Dns : public testing::Test {
 protected:
  Loop loop;
  MockNameServer mock;
};

TEST_F(Dns, DnsmasqGivesAddressesAliasesLongAnswersAndUnknownNames) {
  const std::string program = find_program("dnsmasq");
  if (program.empty()) GTEST_SKIP() << "needs dnsmasq-base";
  const os::Address address = bench::free_address();
  bench::Launch launch{{program, "--no-daemon", "--conf-file=/dev/null", "--no-resolv",
                        "--no-hosts", "--bind-interfaces", "--listen-address=127.0.0.1",
                        "--local=/test/", fmt::format("--port={}", address.port()),
                        "--host-record=both.test,127.0.0.2,::1", "--cname=alias.test,both.test"}};
  for (int host = 1; host <= 100; ++host) {  // Too many for UDP, so the answer comes over TCP.
    launch.command.push_back(fmt::format("--host-record=many.test,127.0.1.{}", host));
  }
  const bench::Process dnsmasq(launch);
  ASSERT_TRUE(logs(dnsmasq, "started")) << dnsmasq.errors();

  const dns::Options options{.servers = {address}};
  for (const char* name : {"both.test", "BOTH.Test.", "alias.test"}) {
    EXPECT_THAT(addresses_of(name, options),
                testing::UnorderedElementsAre("127.0.0.2:80", "[::1]:80"));
  }
  EXPECT_EQ(addresses_of("many.test", options).size(), 100U);
  EXPECT_EQ(failure_of<dns::LookupFailed>(dns::resolve("nobody.test", 80, options)),
            "look up \"nobody.test\": Domain name not found");
}

TEST_F(Dns, ANumericHostOrLocalhostNeedsNoServer) {
  EXPECT_THAT(addresses_of("localhost", mock.options()), testing::Contains("127.0.0.1:80"));
  EXPECT_THAT(addresses_of("127.0.0.9", mock.options()), ElementsAre("127.0.0.9:80"));
  EXPECT_THAT(addresses_of("::1", mock.options()), ElementsAre("[::1]:80"));
}

TEST_F(Dns, AHostCalledUnixIsLookedUpLikeAnyOther) {
  mock.keep_answering({1});
  EXPECT_THAT(addresses_of("unix", mock.options()), ElementsAre("127.0.0.1:80"));
}

TEST_F(Dns, AMalformedNameIsRefused) {
  mock.keep_answering({1});
  for (const std::string& name :
       {std::string(), std::string("a.test\0b", 8), std::string("a..test"),
        std::string("b\u00fccher.test"), std::string(70, 'a') + ".test"}) {
    EXPECT_THAT(failure_of<dns::LookupFailed>(dns::resolve(name, 80, mock.options())),
                HasSubstr("name"));
  }
}

TEST_F(Dns, ATimerKeepsTickingThroughASlowLookUp) {
  const Heartbeat heartbeat;
  const auto lookup = dns::resolve("slow.test", 80, mock.options());
  run_until([&] { return heartbeat.beats() >= 30; });
  EXPECT_TRUE(lookup.pending());
  mock.keep_answering({7});
  EXPECT_EQ(result_of(lookup).at(0).to_string(), "127.0.0.7:80");
}

TEST_F(Dns, ASilentServerIsPassedOverForTheNext) {
  MockNameServer second;
  second.keep_answering({3});
  const dns::Options options{.servers = {mock.options().servers[0], second.options().servers[0]}};
  EXPECT_THAT(addresses_of("a.test", options), ElementsAre("127.0.0.3:80"));
}

TEST_F(Dns, AnIpv4AnswerIsEnoughIfTheIpv6QuestionIsDropped) {
  mock.drops_ipv6_questions = true;
  mock.keep_answering({5});
  EXPECT_THAT(addresses_of("a.test", mock.options()), ElementsAre("127.0.0.5:80"));
}

TEST_F(Dns, PortZeroIsAPortLikeAnyOther) {
  mock.keep_answering({1});
  for (const char* host : {"a.test", "localhost", "127.0.0.1"}) {
    EXPECT_EQ(result_of(dns::resolve(host, 0, mock.options())).at(0).port(), 0) << host;
  }
}

TEST_F(Dns, ADeadlineOrACancellationEndsOneLookUpAndLeavesNothingBehind) {
  const std::size_t descriptors = bench::open_descriptors(::getpid());
  dns::Options hasty = mock.options();
  hasty.lookup_limit = 20ms;
  const auto cancelled = dns::resolve("a.test", 80, mock.options());
  const auto patient = dns::resolve("b.test", 80, mock.options());
  cancelled.cancel();
  EXPECT_THROW(result_of(cancelled), Cancelled);
  EXPECT_THAT(failure_of<TimedOut>(dns::resolve("c.test", 80, hasty)), HasSubstr("c.test"));

  mock.answer({1});
  EXPECT_EQ(result_of(patient).size(), 1U);
  EXPECT_FALSE(loop.has_work());
  EXPECT_EQ(bench::open_descriptors(::getpid()), descriptors);
}

TEST_F(Dns, ConnectTriesEachAddressInTurnAndNamesThemIfAllFail) {
  Listener listener("127.0.0.4:0");
  const std::uint16_t port = listener.address().port();
  mock.keep_answering({2, 3, 4});
  const Connection connection = result_of(dns::connect("a.test", port, mock.options()));
  EXPECT_EQ(connection->socket()->peer_address().host(), "127.0.0.4");

  listener.close();
  EXPECT_THAT(failure_of<std::system_error>(dns::connect("a.test", port, mock.options())),
              testing::AllOf(HasSubstr("127.0.0.2"), HasSubstr("127.0.0.4"), HasSubstr("refused")));
}

TEST_F(Dns, ASilentAddressDoesNotHoldUpTheNextAndFailsAtItsLimit) {
  Listener listener("127.0.0.3:0");
  const std::uint16_t port = listener.address().port();
  const SilentAddress silent(fmt::format("127.0.0.2:{}", port));
  mock.keep_answering({2, 3});
  ASSERT_EQ(addresses_of("a.test", mock.options()).front(), "127.0.0.2:80");
  const Connection connection =
      result_of(timeout(dns::connect("a.test", port, mock.options()), 5s));
  EXPECT_EQ(connection->socket()->peer_address().host(), "127.0.0.3");

  mock.keep_answering({2});
  dns::Options hasty = mock.options();
  hasty.attempt_limit = 10ms;
  EXPECT_THAT(failure_of<std::system_error>(dns::connect("a.test", port, hasty)),
              testing::AllOf(HasSubstr("127.0.0.2"), HasSubstr("timed out")));
}

TEST(DnsLifetime, ALookUpMayBePendingWhenItsLoopIsDestroyed) {
  const MockNameServer mock;
  Promise<std::vector<os::Address>> lookup;
  {
    const Loop loop;
    lookup = dns::resolve("a.test", 80, mock.options());
  }
  EXPECT_FALSE(lookup.pending());
}

}  // namespace
