// A connection ends one way: what is owed goes out, the peer is given time, and then it closes.
// These use TCP, where the kernel holds on to output that a reset would destroy.

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/io.hpp>
#include <fibloop/os/kernel_queues.hpp>

namespace runtime_test {
namespace {

/// More than the peer's kernel takes unread, and less than ours does.
const std::string reply(600'000, 'x');

class Ending : public LoopTest {
 protected:
  /// Ends when it is idle.
  struct Impatient final : BasicStream {
    Impatient(Connection connection, Delay limit) : BasicStream(std::move(connection)) {
      set_idle_limit(limit);
      resume();
    }
    void handle_data(std::string_view /*bytes*/) override {}
    void handle_error(std::exception_ptr cause) override { error = cause; }
    std::exception_ptr error;
  };

  /// Returns our end.
  Connection connect_peer() {
    Listener listener("0");
    peer.emplace(os::Socket::start_connect(listener.address()));
    const int fixed_size = 64 * 1024;
    ::setsockopt(peer->number(), SOL_SOCKET, SO_RCVBUF, &fixed_size, sizeof fixed_size);
    return await(listener.accept());
  }

  /// Reads to the end, with a pause after each piece. Throws at a reset.
  std::size_t read_slowly(Delay pause) {
    std::vector<char> buffer(std::size_t{64} * 1024);
    for (std::size_t total = 0;; await(sleep(pause))) {
      await(readable(peer->number()));
      const std::size_t count = peer->try_read(buffer).value();
      if (count == 0) return total;
      total += count;
    }
  }

  std::optional<os::Socket> peer;
};

TEST_F(Ending, InputThatComesLongAfterTheEndDoesNotDestroyTheOutput) {
  const auto stream = Stream::open(connect_peer());
  stream->write(reply);
  stream->end();
  await(sleep(10s));
  ASSERT_EQ(stream->queued(), 0);
  EXPECT_TRUE(stream->owes_output());
  ASSERT_EQ(peer->try_write("one more"), 8);
  EXPECT_EQ(read_slowly(0s), reply.size());
}

TEST_F(Ending, APeerThatTakesNothingIsGivenUpAndTheCallerHearsOfIt) {
  AsyncSocket socket(connect_peer());
  socket.send(reply).detach();
  const TimePoint start = loop->now();
  EXPECT_THROW(await(socket.close()), PeerStalled);
  EXPECT_GE(loop->now() - start, BasicStream::default_patience);
}

TEST_F(Ending, APeerThatWasGivenUpGetsAnErrorAndNoEndAndThatIsLogged) {
  AsyncSocket(connect_peer()).write(std::string(std::size_t{12} << 20, 'x'));
  await(sleep(1min));
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("peer that does not read")));
  EXPECT_THROW(read_slowly(0s), std::system_error);
}

TEST_F(Ending, APipeWhoseSourceFailsDeliversWhatCameAndThenAnError) {
  auto [near, far] = socket_pair();
  const auto source = Stream::open(std::move(near));
  pipe(source, Stream::open(connect_peer()));
  source->on_data([from = source.get()](std::string_view /*bytes*/) { from->close(); });
  far->try_write("half");
  AsyncSocket reader(std::make_unique<SocketTransport>(std::move(*peer)));
  EXPECT_EQ(reader.read(), "half");
  EXPECT_THAT(error_of(reader.receive()), HasSubstr("reset"));
}

TEST_F(Ending, AProxyPassesOnAFailureWhicheverOfItsPipesCameFirst) {
  for (const bool towards_peer_first : {false, true}) {
    auto [near, far] = socket_pair();
    const auto failing = Stream::open(std::move(near));
    const auto other = Stream::open(connect_peer());
    if (towards_peer_first) pipe(failing, other);
    pipe(other, failing);
    if (!towards_peer_first) pipe(failing, other);
    failing->close();
    EXPECT_THROW(read_slowly(0s), std::system_error) << towards_peer_first;
  }
}

TEST_F(Ending, APipeThatIsUnfinishedWhenTheLoopEndsDeliversWhatCameAndThenAnError) {
  for (const bool both_ways : {false, true}) {
    auto [near, far] = socket_pair();
    {
      const auto source = Stream::open(std::move(near));
      const auto destination = Stream::open(connect_peer());
      pipe(source, destination);
      if (both_ways) pipe(destination, source);
    }
    far->try_write("half");
    await(readable(peer->number()));
    use_real_clock();  // That ends the loop, and makes another.
    EXPECT_EQ(peer->try_read(), "half");
    EXPECT_THROW(read_slowly(0s), std::system_error) << both_ways;
  }
}

TEST_F(Ending, APipeWhoseSourceHasEndedIsWholeWhenTheLoopEnds) {
  auto [near, far] = socket_pair();
  pipe(Stream::open(std::move(near)), Stream::open(connect_peer()));
  far->try_write("whole");
  far->shutdown_write();
  await(sleep(1s));
  use_real_clock();
  EXPECT_EQ(read_slowly(0s), 5);
}

TEST_F(Ending, AStreamThatRequiresAnEndAndIsDroppedDeliversItsOutputAndThenAnError) {
  auto stream = Stream::open(connect_peer());
  stream->require_end();
  stream->write("half");
  stream.reset();
  await(sleep(1s));
  EXPECT_EQ(peer->try_read(), "half");
  EXPECT_THROW(read_slowly(0s), std::system_error);
}

TEST_F(Ending, AStreamThatHasHadItsRequiredEndLeavesItsOutputWithTheKernel) {
  const auto stream = Stream::open(connect_peer());
  stream->require_end();
  stream->write(reply);
  stream->end_output();
  await(sleep(1s));
  ASSERT_TRUE(os::is_delivering(stream->transport()->number()));
  stream->close();
  EXPECT_EQ(read_slowly(0s), reply.size());
}

TEST_F(Ending, ASocketThatHoldsUnreadInputCannotBeDetached) {
  AsyncSocket socket(connect_peer());
  ASSERT_EQ(peer->try_write("hello\nbody"), 10);
  EXPECT_EQ(socket.read_line(), "hello");
  EXPECT_THROW(socket.stream().detach(), std::logic_error);
  EXPECT_EQ(socket.read(), "body");
  EXPECT_NE(socket.stream().detach(), nullptr);
}

TEST_F(Ending, APeerThatHasHalfClosedIsWaitedForAllTheSame) {
  for (const bool resets : {false, true}) {
    AsyncSocket socket(connect_peer());
    peer->shutdown_write();
    EXPECT_EQ(socket.read(), "");
    socket.write(reply);
    const Promise<> closed = socket.close();
    await(sleep(10s));
    ASSERT_TRUE(closed.pending());
    if (resets) {
      peer.reset();
      EXPECT_THAT(error_of(timeout(closed, 1s)), HasSubstr("keep a connection"));
    } else {
      EXPECT_EQ(read_slowly(0s), reply.size());
      await(closed);
    }
  }
}

TEST_F(Ending, APatienceThatIsGivenStandsEvenWithoutAnOwner) {
  std::optional<AsyncSocket> socket(connect_peer());
  socket->write(reply);
  const Promise<> closed = socket->close();
  socket->stream().end(1h);
  socket.reset();
  EXPECT_THROW(await(closed), PeerStalled);
  EXPECT_GE(clock.elapsed(), 1h);
}

TEST_F(Ending, OutputThatIsLeftInTheKernelWhenTheLoopEndsIsReported) {
  Stream::open(connect_peer())->write(reply);
  loop.reset();
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("peer that does not read")));
}

TEST_F(Ending, APeerThatReadsFromTheKernelsQueueIsNotIdle) {
  use_real_clock();  // The kernel delays its acknowledgements.
  Impatient stream(connect_peer(), 400ms);
  stream.write(reply);
  const TimePoint start = loop->now();
  EXPECT_EQ(read_slowly(100ms), reply.size());
  EXPECT_GT(loop->now() - start, 800ms);
  EXPECT_FALSE(stream.error);
}

TEST_F(Ending, AnIdleStreamEndsCleanlyUnlessItOwesOutput) {
  for (const bool owes : {false, true}) {
    Impatient stream(connect_peer(), 1s);
    if (owes) stream.write(reply);
    await(sleep(999ms));
    EXPECT_TRUE(stream.writable());
    await(sleep(5s));
    EXPECT_TRUE(stream.closed());
    EXPECT_EQ(is_error<PeerStalled>(stream.error), owes);
  }
}

TEST_F(Ending, InputThatArrivedDuringOurOwnSlowTickIsProgress) {
  const Impatient stream(connect_peer(), 1s);
  await(sleep(990ms));
  loop->defer([this] {
    ASSERT_EQ(peer->try_write("in time"), 7);
    clock.advance(1h);
  });
  await(sleep(1h));
  EXPECT_TRUE(stream.writable());
}

}  // namespace
}  // namespace runtime_test
