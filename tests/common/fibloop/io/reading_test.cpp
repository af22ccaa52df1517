// AsyncSocket's lines, delimited items and blocks.

#include <fcntl.h>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/io.hpp>
#include <fibloop/io/detail/input_buffer.hpp>
#include <fibloop/work/child_process.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

/// The parameter is the size of the pieces in which input arrives, which must make no difference.
class Reading : public LoopTest, public testing::WithParamInterface<std::uint32_t> {
 protected:
  Reading() { reconnect(); }

  void reconnect() {
    auto [near, far] = socket_pair();
    socket.emplace(std::move(near), StreamLimits{.read_size = GetParam()});
    peer.emplace(std::move(far));
  }

  void peer_says_only(std::string_view bytes) {
    reconnect();
    peer->write(bytes);
    peer->stream().end_output();
  }

  std::optional<AsyncSocket> socket;
  std::optional<AsyncSocket> peer;
};
INSTANTIATE_TEST_SUITE_P(InPiecesOf, Reading, testing::Values(1, 3, 65536));

TEST_P(Reading, ALineEndsWithLfOrCrlfOrTheEndOfInput) {
  peer_says_only("one\ntwo\r\n\n\r\na\rb\r\r\nlast");
  for (const char* line : {"one", "two", "", "", "a\rb\r", "last"}) {
    EXPECT_EQ(socket->read_line(), line);
  }
  EXPECT_EQ(socket->read_line(), std::nullopt);
  EXPECT_EQ(socket->read_line(), std::nullopt);
}

TEST_P(Reading, TheKindsOfReadCanBeMixed) {
  peer_says_only("3\r\na\nbhead\r\n\r\r\n\r\n!");
  EXPECT_EQ(socket->read_line(), "3");
  EXPECT_EQ(socket->read_exactly(0), "");
  EXPECT_EQ(socket->read_exactly(3), "a\nb");
  EXPECT_EQ(await(socket->receive_until(std::string("\r\n\r\n"))), "head\r\n\r");
  EXPECT_EQ(socket->read(), "!");
  EXPECT_EQ(socket->read_until(";"), std::nullopt);
  EXPECT_THROW(socket->read_until(""), std::invalid_argument);
}

TEST_P(Reading, AnEndInMidItemIsAnErrorThatLeavesTheBytes) {
  peer_says_only("half");
  EXPECT_EQ(error_of(socket->receive_until("\r\n")),
            R"(the input ended after 4 bytes with no "\r\n")");
  EXPECT_THROW(socket->read_line(100, LastLine::needs_ending), UnexpectedEnd);
  EXPECT_EQ(error_of(socket->receive_exactly(5)), "the input ended after 4 of 5 bytes");
  EXPECT_EQ(socket->read(), "half");
  EXPECT_THAT([&] { socket->read_exactly(1); },
              testing::Throws<UnexpectedEnd>(testing::Field(&UnexpectedEnd::unread, 0)));
}

TEST_P(Reading, AnItemPastItsBoundIsRefusedWithoutWaitingForItsEnd) {
  peer->write("1234\r\n1234--12345");
  EXPECT_EQ(socket->read_line(4), "1234");
  EXPECT_THROW(socket->read_until("--", 3), std::length_error);
  EXPECT_EQ(socket->read_until("--", 4), "1234");
  EXPECT_EQ(error_of(socket->receive_line(4)), "no line ending within the limit of 4 bytes");
  EXPECT_THROW(socket->read_exactly(5, 4), std::length_error);
  EXPECT_THROW(socket->read_exactly(AsyncSocket::default_max_block + 1), std::length_error);
  EXPECT_EQ(socket->read_exactly(5), "12345");
}

TEST_P(Reading, ATimeoutInMidItemLosesNothing) {
  peer->write("a;b");
  EXPECT_THROW(await(timeout(socket->receive_exactly(4), 1s)), TimedOut);
  EXPECT_THROW(await(timeout(socket->receive_line(), 1s)), TimedOut);
  EXPECT_FALSE(loop->has_work());
  EXPECT_EQ(socket->read_until(";"), "a");
  peer->write("c\n");
  EXPECT_EQ(socket->read_line(), "bc");
}

TEST_P(Reading, ReadsThatAreDroppedOrLoseARaceTakeNothing) {
  const std::string input = "1\r\n2\n3\n4;5";
  peer_says_only(input);
  EXPECT_THROW(socket->read_exactly(100), UnexpectedEnd);  // Now all of it has arrived.
  std::vector{socket->receive_line(), socket->receive_line(), socket->receive_line()}.clear();
  const auto winner = resolved(std::optional<std::string>("winner"));
  EXPECT_EQ(await(race(winner, socket->receive_until(";"))), "winner");
  EXPECT_EQ(socket->read(), input);
}

TEST_P(Reading, AConnectionThatBreaksOrIsClosedGivesNoHalfLine) {
  peer->write("whole\nhalf");
  await(peer->flush());
  socket->write("unread input makes a close a reset");
  await(socket->flush());
  peer->stream().close();
  EXPECT_EQ(socket->read_line(), "whole");
  EXPECT_THAT(error_of(socket->receive_line()), HasSubstr("reset"));

  reconnect();
  peer->write("half");
  const Promise<std::optional<std::string>> line = socket->receive_line();
  await(sleep(1s));
  const Promise<> closed = socket->close();
  peer.reset();
  EXPECT_THAT(error_of(line), HasSubstr("closed socket"));
  await(closed);
}

using ReadingOnce = LoopTest;

TEST_F(ReadingOnce, ASlowReaderOfLinesStillHoldsThePeerBack) {
  auto [near, far] = socket_pair();
  AsyncSocket socket(std::move(near));
  AsyncSocket peer(std::move(far));
  peer.write(std::string(4 << 20, '\n'));
  const Promise<> sent = peer.flush();
  for (int line = 0; line < 200; ++line) {
    EXPECT_EQ(socket.read_line(), "");
    await(sleep(1s));
  }
  EXPECT_TRUE(sent.pending());
  sent.cancel();
  peer.stream().close();
}

TEST_F(ReadingOnce, AFiberWithManyLinesAtHandGivesWayAndCanBeCancelledWithoutLoss) {
  auto [near, far] = socket_pair();
  AsyncSocket socket(std::move(near));
  constexpr std::size_t lines = 10'000;
  AsyncSocket(std::move(far)).write(std::string(lines, '\n'));
  std::size_t count = 0;
  const Promise<> reader = spawn([&] {
    while (socket.read_line()) {
      if (++count == 1) loop->defer([&] { reader.cancel(); });
    }
  });
  EXPECT_THROW(await(reader), Cancelled);
  EXPECT_LT(count, lines);
  EXPECT_EQ(socket.read().size(), lines - count);
}

TEST_F(ReadingOnce, AChildsOutputIsReadByLines) {
  use_real_clock();
  ChildProcess child({"sh", "-c", "seq 20000; printf end"});
  AsyncSocket output(child.output()->detach());
  for (int line = 1; line <= 20000; ++line) ASSERT_EQ(output.read_line(), std::to_string(line));
  EXPECT_EQ(output.read_line(), "end");
  EXPECT_EQ(output.read_line(), std::nullopt);
  await(child.exited());
}

TEST_F(ReadingOnce, StandardInputIsReadByLinesFromAFile) {
  const support::TemporaryFolder folder;
  support::write_file(folder / "input", "one\r\ntwo");
  const os::Descriptor earlier(::dup(STDIN_FILENO));
  ::dup2(os::Descriptor(::open((folder / "input").c_str(), O_RDONLY)).number(), STDIN_FILENO);
  AsyncSocket input(standard_input());
  ::dup2(earlier.number(), STDIN_FILENO);
  EXPECT_EQ(input.read_line(), "one");
  EXPECT_EQ(input.read_line(), "two");
  EXPECT_EQ(input.read_line(), std::nullopt);
}

// Searching or moving the whole buffer at each step would take many minutes, and so never pass.
TEST(InputBuffer, InputThatTricklesInOrOutTakesLinearTime) {
  constexpr std::size_t size = 8 << 20;
  const std::string piece(32, '\r');
  detail::InputBuffer buffer;
  detail::Search search{.max_size = size};
  while (buffer.unread().size() < size) {
    buffer.append(piece);
    ASSERT_FALSE(buffer.take_until("\r\n", search, false));
  }
  while (!buffer.unread().empty()) {
    ASSERT_EQ(buffer.take_exactly(piece.size(), size, false), piece);
    buffer.trim();
  }
}

}  // namespace
}  // namespace runtime_test
