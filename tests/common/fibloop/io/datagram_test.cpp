// UDP and Unix datagrams, on every backend.

#include <common/fibloop/loop/fixture.hpp>
#include <fibbench/driver/process.hpp>
#include <fibloop/io.hpp>
#include <fibloop/io/datagram_socket.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

class Datagrams : public BackendTest {
 protected:
  Datagrams() { use_real_clock(); }

  static void expect_an_exchange(DatagramSocket server, std::size_t largest) {
    DatagramSocket client = DatagramSocket::connect(server.address());
    for (const std::string& bytes :
         {std::string("hello"), std::string(), std::string(largest, 'x')}) {
      const Promise<Datagram> waiting = server.receive();
      await(client.send(bytes));
      const Datagram request = await(waiting);
      EXPECT_EQ(request.sender, client.address());
      await(server.send_to(request.bytes, request.sender));
      EXPECT_EQ(await(client.receive()).bytes, bytes);
    }
    EXPECT_FALSE(Loop::current().has_work());
  }

  support::TemporaryFolder folder;
  std::string local = "unix:" + folder / "datagrams";
};
INSTANTIATE_TEST_SUITE_P(On, Datagrams, backends(), backend_name);

TEST_P(Datagrams, EmptyAndLargestOnesGoBothWaysWhole) {
  expect_an_exchange(DatagramSocket::bind("0"), 65507);
  expect_an_exchange(DatagramSocket::bind(local), DatagramSocket::max_size);
  EXPECT_FALSE(std::filesystem::exists(folder / "datagrams"));
}

TEST_P(Datagrams, Ipv6Works) {
  auto server = outcome_of([] { return DatagramSocket::bind("[::1]:0"); });
  if (!server.ok()) GTEST_SKIP() << message_of(server.error);
  expect_an_exchange(server.take(), 65527);
}

TEST_P(Datagrams, OneThatIsTooLargeIsRefusedAndNeverCut) {
  DatagramSocket udp = DatagramSocket::bind("0");
  EXPECT_THROW(await(udp.send_to(std::string(65508, 'x'), udp.address())), std::length_error);
  EXPECT_THROW(udp.send("to whom?").detach(), std::logic_error);
  EXPECT_THROW(DatagramSocket::bind(udp.address()), std::system_error);

  DatagramSocket server = DatagramSocket::bind(local);
  await(server.send_to(std::string(65537, 'x'), server.address()));
  await(server.send_to("next", server.address()));
  EXPECT_THAT(error_of(server.receive()), HasSubstr("dropped a datagram of 65537 bytes"));
  EXPECT_EQ(await(server.receive()).bytes, "next");
}

TEST_P(Datagrams, OnlyAConnectedSocketHearsThatNobodyListensAndItGoesOn) {
  // A socket that is connected elsewhere holds the port, and takes nothing from the others.
  DatagramSocket other = DatagramSocket::bind("0");
  const DatagramSocket deaf = DatagramSocket::connect(other.address());
  DatagramSocket client = DatagramSocket::connect(deaf.address());
  for (int round = 0; round < 2; ++round) {
    const Promise<Datagram> reply = client.receive();
    await(sleep(0s));
    await(client.send("anyone?"));
    EXPECT_THAT(error_of(reply), HasSubstr(deaf.address().to_string() + ": Connection refused"));
  }
  await(other.send_to("anyone?", deaf.address()));
  await(other.send_to("still here", other.address()));
  EXPECT_EQ(await(other.receive()).bytes, "still here");
}

TEST_P(Datagrams, ACancelledOrLosingReceiveTakesNothingAndClosingCancels) {
  DatagramSocket socket = DatagramSocket::bind(local);
  EXPECT_THROW(await(timeout(socket.receive(), 1ms)), TimedOut);
  EXPECT_FALSE(loop->has_work());
  for (const char* bytes : {"1", "2", "3"}) await(socket.send_to(bytes, socket.address()));
  const Promise<Datagram> first = socket.receive();
  EXPECT_EQ(await(race(first, socket.receive())).bytes, "1");
  EXPECT_EQ(await(socket.receive()).bytes, "2");
  EXPECT_EQ(await(socket.receive()).bytes, "3");

  const Promise<Datagram> waiting = socket.receive();
  socket.close();
  EXPECT_THROW(await(waiting), Cancelled);
  EXPECT_THROW(await(socket.send_to("late", socket.address())), Cancelled);
}

TEST_P(Datagrams, SendsWaitForRoomInOrderAndWithinABound) {
  DatagramSocket server = DatagramSocket::bind(local);
  DatagramSocket client = DatagramSocket::connect(local);
  std::vector<Promise<>> sends;
  for (std::size_t waiting = 0; waiting < DatagramSocket::max_waiting_sends;) {
    sends.push_back(client.send(std::to_string(sends.size())));
    if (sends.back().pending()) ++waiting;
  }
  EXPECT_THROW(await(client.send("one too many")), std::length_error);
  sends.back().cancel();
  const Promise<> last = client.send("last");
  for (std::size_t number = 0; number + 1 < sends.size(); ++number) {
    ASSERT_EQ(await(server.receive()).bytes, std::to_string(number));
  }
  EXPECT_EQ(await(server.receive()).bytes, "last");

  const auto to_a_deaf_client = [&] {
    while (true) await(server.send_to("unread", server.address()));
  };
  EXPECT_THAT(error_of(spawn(to_a_deaf_client)), HasSubstr("whose queue is full"));
}

TEST_P(Datagrams, ASocketThatNeverRunsDryLeavesTimeForTimers) {
  DatagramSocket socket = DatagramSocket::bind(local);
  const Promise<> flood = spawn([&] {
    while (true) {
      await(socket.send_to("again", socket.address()));
      await(socket.receive());
    }
  });
  EXPECT_THROW(await(timeout(flood, 2ms)), TimedOut);
}

using DatagramPeer = LoopTest;

TEST_F(DatagramPeer, PythonGetsItsAnswer) {
  use_real_clock();
  DatagramSocket server = DatagramSocket::bind("0");
  const bench::Process python({{"python3", "-c", R"(
import socket, sys
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.sendto(b"ping", ("127.0.0.1", int(sys.argv[1])))
print(udp.recv(100).decode()))",
                                std::to_string(server.address().port())}});
  const Datagram request = await(timeout(server.receive(), 30s));
  await(server.send_to(request.bytes + " pong", request.sender));
  EXPECT_EQ(python.wait(30s), 0);
  EXPECT_EQ(python.output(), "ping pong\n");
}

}  // namespace
}  // namespace runtime_test
