// Listening and connecting over TCP and Unix sockets, on every backend.

#include <sys/resource.h>

#include <common/fibloop/loop/fixture.hpp>
#include <fibbench/driver/connection.hpp>
#include <fibloop/io.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

class Tcp : public BackendTest {
 protected:
  Tcp() { use_real_clock(); }

  static void expect_a_round_trip(Listener& listener) {
    AsyncSocket client(await(connect(listener.address())));
    AsyncSocket server(await(listener.accept()));
    client.write("hello");
    EXPECT_EQ(server.read(), "hello");
  }
};
INSTANTIATE_TEST_SUITE_P(On, Tcp, backends(), backend_name);

TEST_P(Tcp, ABarePortMeansLoopbackAndPortZeroReportsTheRealOne) {
  Listener listener("0");
  EXPECT_EQ(listener.address().host(), "127.0.0.1");
  EXPECT_NE(listener.address().port(), 0);
  expect_a_round_trip(listener);
}

bool has_ipv6() {
  return outcome_of([] { const Listener listener("[::1]:0"); }).ok();
}

TEST_P(Tcp, AnIpv4ClientOfTheIpv6WildcardHasAnIpv4Address) {
  if (!has_ipv6()) GTEST_SKIP() << "this machine has no IPv6";
  Listener listener("[::]:0");
  const AsyncSocket client(await(connect(std::to_string(listener.address().port()))));
  EXPECT_EQ(await(listener.accept())->peer_address().host(), "127.0.0.1");

  DatagramSocket server = DatagramSocket::bind("[::]:0");
  DatagramSocket asker = DatagramSocket::connect(std::to_string(server.address().port()));
  await(asker.send("ping"));
  const os::Address sender = await(server.receive()).sender;
  EXPECT_EQ(sender, asker.address());
  await(server.send_to("pong", sender));
  EXPECT_EQ(await(asker.receive()).bytes, "pong");
}

TEST_P(Tcp, BothWildcardsCanHaveOnePortInEitherOrderAndNoThirdCanJoin) {
  if (!has_ipv6()) GTEST_SKIP() << "this machine has no IPv6";
  for (const bool ipv4_first : {true, false}) {
    const std::string first_host = ipv4_first ? "0.0.0.0:" : "[::]:";
    const std::string second_host = ipv4_first ? "[::]:" : "0.0.0.0:";
    Listener first(first_host + '0');
    const std::string port = std::to_string(first.address().port());
    Listener second(second_host + port);
    for (int round = 0; round < 10; ++round) {
      const AsyncSocket old_kind(await(connect("127.0.0.1:" + port)));
      EXPECT_EQ(await((ipv4_first ? first : second).accept())->peer_address().host(), "127.0.0.1");
      const AsyncSocket new_kind(await(connect("[::1]:" + port)));
      EXPECT_EQ(await((ipv4_first ? second : first).accept())->peer_address().host(), "::1");
    }
    EXPECT_THROW(Listener(first_host + port), std::system_error);
    EXPECT_THROW(os::Socket::listen(second.address(), 1), std::system_error);

    const DatagramSocket datagrams = DatagramSocket::bind(first_host + '0');
    EXPECT_NO_THROW(DatagramSocket::bind(second_host + std::to_string(datagrams.address().port())));
  }
}

TEST_P(Tcp, Ipv6WorksWhereTheMachineHasItAndIsRefusedWithTheCauseElsewhere) {
  try {
    Listener listener("[::1]:0");
    expect_a_round_trip(listener);
  } catch (const std::system_error& error) {
    EXPECT_TRUE(error.code() == std::errc::address_not_available ||
                error.code() == std::errc::address_family_not_supported)
        << error.what();
  }
}

TEST_P(Tcp, AtTheConnectionLimitAcceptingPausesUntilASlotFrees) {
  Listener listener("0", {.max_connections = 1});
  const bench::Connection first(listener.address());
  const bench::Connection second(listener.address());
  Connection accepted = await(listener.accept());
  const auto next = listener.accept();
  await(sleep(20ms));
  EXPECT_TRUE(next.pending());
  accepted.reset();
  EXPECT_NE(await(next), nullptr);
}

TEST_P(Tcp, DrainingServesTheBacklogAndWaitsForRoomIfItMust) {
  Listener listener("0", {.max_connections = 2});
  std::vector<bench::Connection> clients;
  while (clients.size() < 3) clients.emplace_back(listener.address());
  std::vector<Connection> served;
  listener.serve([&](Connection client) { served.push_back(std::move(client)); });

  const Promise<> drained = listener.drain();
  ASSERT_EQ(served.size(), 2U);
  EXPECT_TRUE(drained.pending());
  served[0].reset();
  await(drained);
  EXPECT_EQ(served.size(), 3U);
  EXPECT_THROW(await(connect(listener.address())), std::system_error);
}

TEST_P(Tcp, PastTheBacklogAClientIsNotRefusedButGetsInLater) {
  Listener listener("0", {.backlog = 1});
  const bench::Connection first(listener.address());
  const bench::Connection second(listener.address());  // Linux queues one more than it is told.
  const auto third = connect(listener.address());
  await(sleep(50ms));
  EXPECT_TRUE(third.pending());
  await(listener.accept());
  EXPECT_NE(await(third), nullptr);
}

TEST_P(Tcp, OutOfDescriptorsItBacksOffAndThenResumes) {
  Listener listener("0");
  const bench::Connection client(listener.address());
  rlimit earlier{};
  ::getrlimit(RLIMIT_NOFILE, &earlier);
  const rlimit lowered{static_cast<rlim_t>(os::Descriptor(::dup(0)).number()), earlier.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lowered);

  const Promise<Connection> next = listener.accept();
  const auto pause = sleep(60ms);
  int ticks = 0;
  detail::Scheduler::run_until([&] { return ++ticks > 100 || !pause.pending(); });
  ::setrlimit(RLIMIT_NOFILE, &earlier);
  EXPECT_LT(ticks, 30);
  EXPECT_TRUE(next.pending());
  EXPECT_NE(await(next), nullptr);
}

TEST_P(Tcp, AHandlerMayDestroyItsListenerAndClosingCancelsAnAccept) {
  std::optional<Listener> listener(std::in_place, "0");
  const bench::Connection client(listener->address());
  listener->serve([&](Connection /*connection*/) { listener.reset(); });
  loop->run();
  EXPECT_FALSE(listener);
  const auto waiting = Listener("0").accept();
  EXPECT_THROW(await(waiting), Cancelled);
}

TEST_P(Tcp, AReplyArrivesThoughTheStreamEndsWithUnreadInput) {
  Listener listener("0");
  bench::Connection client(listener.address());
  client.send(std::string(30'000, 'x'));
  const auto stream = Stream::open(await(listener.accept()), {.read_size = 1000});
  stream->write("too long\n");
  stream->end();
  loop->run();
  EXPECT_TRUE(stream->closed());
  EXPECT_EQ(client.read_line(), "too long");
  EXPECT_FALSE(client.socket().error());
}

TEST_P(Tcp, AConnectThatFailsGivesTheCauseAndLeavesNothingBehind) {
  Listener listener("0");
  const std::size_t before = open_descriptors();
  const auto cancelled = connect(listener.address());
  cancelled.cancel();
  EXPECT_THROW(await(cancelled), Cancelled);
  EXPECT_THROW(await(connect(listener.address(), 0s)), TimedOut);
  listener.close();
  EXPECT_THAT(error_of(connect(listener.address())), HasSubstr("Connection refused"));
  EXPECT_EQ(open_descriptors(), before - 1);
  EXPECT_FALSE(loop->has_work());
}

TEST_P(Tcp, ThePeersAddressIsKnownEvenAfterAResetHasClosedTheSocket) {
  Listener listener("0");
  Connection client = await(connect(listener.address().to_string()));
  const os::Address caller = client->socket()->local_address();
  EXPECT_EQ(client->peer_address(), listener.address());
  AsyncSocket server(await(listener.accept()));
  EXPECT_EQ(server.peer_address(), caller);

  await(server.send("unread input makes a close a reset"));
  await(readable(client->number()));
  client.reset();
  EXPECT_THAT(error_of(server.receive()), HasSubstr("reset"));
  EXPECT_EQ(server.peer_address(), caller);
  EXPECT_EQ(standard_error()->peer_address(), os::Address());
}

class UnixSocket : public Tcp {
 protected:
  std::string why_not(const std::string& text) {
    return error_of(spawn([&] { const Listener listener(text); }));
  }

  support::TemporaryFolder folder;
  std::string path = folder / "server.sock";
  std::string address = "unix:" + path;
};
INSTANTIATE_TEST_SUITE_P(On, UnixSocket, backends(), backend_name);

TEST_P(UnixSocket, ItsFileReplacesADeadServersAndGoesWhenItCloses) {
  os::Socket::listen(os::Address::parse(address), 1);
  EXPECT_THAT(error_of(connect(address)), HasSubstr(address + ": Connection refused"));
  Listener listener(address);
  EXPECT_EQ(listener.address(), os::Address::parse(address));
  expect_a_round_trip(listener);
  listener.close();
  EXPECT_THAT(error_of(connect(address)), HasSubstr(address + ": No such file"));

  Listener abstract("unix:@" + path);
  EXPECT_EQ(abstract.address().to_string(), "unix:@" + path);
  expect_a_round_trip(abstract);
}

TEST_P(UnixSocket, ALiveServerIsNeitherReplacedNorDisturbed) {
  Listener first(address);
  EXPECT_THAT(why_not(address), HasSubstr("Address already in use"));
  expect_a_round_trip(first);

  std::filesystem::remove(path);
  Listener second(address);
  first.close();
  expect_a_round_trip(second);
}

TEST_P(UnixSocket, AnotherKindOfFileStaysAndAMissingFolderIsNamed) {
  support::write_file(path, "precious");
  EXPECT_THAT(why_not(address), HasSubstr("is not a socket"));
  EXPECT_EQ(support::read_file(path), "precious");
  EXPECT_THAT(why_not("unix:" + folder / "no/a"), HasSubstr("folder \"" + folder / "no/"));
}

TEST_P(UnixSocket, PastTheBacklogAClientWaitsAsItDoesOverTcp) {
  Listener listener(address, {.backlog = 0});
  const Connection first = await(connect(address));
  EXPECT_THROW(await(connect(address, 25ms)), TimedOut);
  const auto second = connect(address);
  await(listener.accept());
  EXPECT_EQ(await(second)->peer_address(), listener.address());
}

}  // namespace
}  // namespace runtime_test
