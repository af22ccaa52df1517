// Addresses, descriptors and sockets, on real loopback connections.

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/wait.h>

#include <gmock/gmock.h>

#include <fibloop/os/cores.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/os/socket.hpp>
#include <fibloop/os/socket_file.hpp>
#include <support/files.hpp>
#include <support/observe.hpp>

namespace os_test {
namespace {

using namespace fibloop::os;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool is_open(int number) { return ::fcntl(number, F_GETFD) >= 0; }

void await(const Socket& socket, Direction direction) {
  const auto deadline = bench::Clock::now() + support::patience;
  if (!bench::wait_until_ready(socket.number(), direction, deadline)) {
    throw std::runtime_error("the socket never became ready");
  }
}

TEST(Address, ReadsWhatItPrints) {
  EXPECT_EQ(Address::parse("8080").to_string(), "127.0.0.1:8080");
  EXPECT_EQ(Address::parse("127.0.0.2:65535").to_string(), "127.0.0.2:65535");
  EXPECT_EQ(Address::parse("[::1]:80").to_string(), "[::1]:80");
}

TEST(Address, RefusesAnythingElse) {
  for (const char* text : {"", "65536", "-1", "80x", "127.0.0.1", "127.0.0.1:", "::1:80", "a:80"}) {
    EXPECT_THROW(Address::parse(text), std::invalid_argument) << text;
  }
}

TEST(Address, HoldsAUnixPathOrAnAbstractName) {
  const std::string longest = "unix:/" + std::string(106, 'x');
  for (const std::string text :
       {"unix:/run/a b:80", "unix:a.sock", "unix:@name", longest.c_str()}) {
    const Address address = Address::parse(text);
    EXPECT_EQ(address.to_string(), text);
    EXPECT_EQ(address.path(), text == "unix:@name" ? "" : text.substr(5));
    EXPECT_EQ(address.host(), "");
    EXPECT_EQ(address.port(), 0);
  }
  EXPECT_EQ(Socket::pair().first.peer_address().to_string(), "unix:");
  EXPECT_EQ(Address().to_string(), "unknown");

  const auto refusal = [](const std::string& text, const char* reason) {
    EXPECT_THAT([&] { Address::parse(text); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(reason)));
  };
  refusal(longest + 'x', "has 108 bytes, and a socket's may have 107");
  refusal(std::string("unix:a\0b", 8), "NUL");
  for (const char* text : {"unix:", "unix:@", "/run/a.sock"}) refusal(text, "unix:PATH");
}

TEST(Address, ResolvesANamePreferringIpv4) {
  EXPECT_EQ(Address::resolve("localhost", 80).to_string(), "127.0.0.1:80");
  EXPECT_EQ(Address::resolve("::1", 80).to_string(), "[::1]:80");
}

TEST(SocketFile, IsRemovedFromAnyFolderButNotByAForkedChild) {
  const support::TemporaryFolder folder;
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(folder / ".");
  const Socket listener = Socket::listen(Address::parse("unix:relative.sock"), 1);
  std::optional<SocketFile> file(std::in_place, listener.local_address());
  std::filesystem::current_path(home);

  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    file.reset();
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  EXPECT_TRUE(std::filesystem::exists(folder / "relative.sock"));
  file.reset();
  EXPECT_FALSE(std::filesystem::exists(folder / "relative.sock"));
}

TEST(Descriptor, ClosesOnceItsLastOwnerLetsGo) {
  Descriptor owner;
  {
    Descriptor first(::open("/dev/null", O_RDONLY));
    owner = std::move(first);
  }
  const int number = owner.number();
  EXPECT_TRUE(is_open(number));
  owner = {};
  EXPECT_FALSE(is_open(number));
}

TEST(SystemCall, AFailureNamesTheOperationAndTheCause) {
  EXPECT_EQ(checked(3, "count"), 3);
  EXPECT_THAT([] { checked(::open("/dev/null/x", O_RDONLY), "open x"); },
              ThrowsMessage<std::system_error>(HasSubstr("open x: Not a directory")));
}

class Sockets : public testing::Test {
 protected:
  Socket accept() {
    await(listener, Direction::read);
    return listener.try_accept().value();
  }

  Socket listener = Socket::listen(Address::parse("0"), 8);
  bench::Connection client{listener.local_address()};
  Socket server = accept();
};

TEST_F(Sockets, TheTryCallsReturnInsteadOfBlocking) {
  EXPECT_FALSE(listener.try_accept());
  EXPECT_EQ(server.try_read(), std::nullopt);
  const std::string too_much(std::size_t{32} << 20, 'x');
  EXPECT_LT(server.try_write(too_much), too_much.size());
  EXPECT_TRUE(support::eventually([&] { return server.try_write(too_much) == 0; }));
}

TEST_F(Sockets, AHalfCloseReadsAsNoBytesAndLeavesTheOtherDirectionOpen) {
  client.send("ping");
  client.half_close();
  EXPECT_EQ(server.read(), "ping");
  EXPECT_EQ(server.read(), "");
  EXPECT_EQ(server.write("pong\n"), 5);
  EXPECT_EQ(client.read_line(), "pong");
}

TEST_F(Sockets, AResetPeerCausesExceptionsAndNoSigpipe) {
  client.reset();
  EXPECT_THROW(server.read(), std::system_error);
  EXPECT_THAT([&] { return server.write("x"); },
              ThrowsMessage<std::system_error>(HasSubstr("Broken pipe")));
}

TEST_F(Sockets, AnAcceptedOneKnowsItsPeerSendsAtOnceAndIsNotInherited) {
  EXPECT_EQ(server.peer_address().to_string(), client.socket().local_address().to_string());
  int no_delay = 0;
  socklen_t size = sizeof no_delay;
  ::getsockopt(server.number(), IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  EXPECT_NE(no_delay, 0);
  EXPECT_EQ(::fcntl(server.number(), F_GETFD), FD_CLOEXEC);
}

TEST_F(Sockets, ARefusedConnectionShowsInItsError) {
  // The client's own port is taken, and nothing listens on it.
  Socket refused = Socket::start_connect(client.socket().local_address());
  await(refused, Direction::write);
  EXPECT_EQ(refused.error(), std::errc::connection_refused);
}

TEST_F(Sockets, APortIsBusyWhileListenedOnAndFreeRightAfterwards) {
  const Address address = listener.local_address();
  EXPECT_THAT([&] { Socket::listen(address, 1); },
              ThrowsMessage<std::system_error>(HasSubstr("listen on " + address.to_string())));
  server = Socket(Descriptor());
  listener = Socket(Descriptor());
  EXPECT_NO_THROW(Socket::listen(address, 1));
}

TEST(CpuQuota, IsTheLeastOfTheGroupsAroundTheProcessRoundedUp) {
  const support::TemporaryFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    support::write_file(root / name, text);
  };
  EXPECT_EQ(cpu_quota(root / ""), std::nullopt);
  write("proc/self/cgroup", "0::/pod/app\n");
  write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root / ""), std::nullopt);
  write("sys/fs/cgroup/pod/app/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root / ""), 3);

  // In version 1, a container has its own group at the top, and is told the host's name for it.
  write("proc/self/cgroup", "5:cpuset:/pod\n4:cpu,cpuacct:/docker/app\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root / ""), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(root / ""), 1);
}

}  // namespace
}  // namespace os_test
