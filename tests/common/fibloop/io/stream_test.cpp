// Evented streams and AsyncSocket, on every backend.

#include <fcntl.h>
#include <sys/mman.h>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/io.hpp>

namespace runtime_test {
namespace {

/// More than the kernel buffers, with a pattern that shows a lost or repeated piece.
std::string many_bytes() {
  std::string bytes;
  for (int line = 0; line < 1000; ++line) bytes += std::to_string(line) + std::string(1000, '.');
  return bytes;
}

Promise<std::string> read_to_end(AsyncSocket& socket) {
  std::string bytes;
  while (true) {
    const std::string piece = co_await socket.receive();
    if (piece.empty()) co_return bytes;
    bytes += piece;
  }
}

/// `stream` and `peer` are the two ends of a connection.
class Streams : public BackendTest {
 protected:
  Streams() { reconnect({}); }

  void reconnect(StreamLimits limits) {
    auto [near, far] = socket_pair();
    stream = Stream::open(std::move(near), limits);
    peer.emplace(std::move(far));
  }

  void note_events() {
    stream->on_data([this](std::string_view bytes) { note(std::string(bytes)); });
    stream->on_end(noting("end"));
    stream->on_drain(noting("drain"));
    stream->on_error([this](const std::exception_ptr& /*error*/) { note("error"); });
    stream->on_close(noting("close"));
  }

  void peer_says_only(std::string_view bytes) {
    peer->write(bytes);
    peer->stream().end_output();
  }

  std::shared_ptr<Stream> stream;
  std::optional<AsyncSocket> peer;
};
INSTANTIATE_TEST_SUITE_P(On, Streams, backends(), backend_name);

TEST_P(Streams, EventsAreDataThenEndThenCloseAndRepliesOutliveAHalfClose) {
  const std::string reply = many_bytes();
  note_events();
  stream->on_end([&] {
    stream->write(reply);
    stream->end();
  });
  peer_says_only("hello");
  EXPECT_TRUE(await(read_to_end(*peer)) == reply);
  loop->run();
  EXPECT_EQ(log, "hello end drain close");
}

TEST_P(Streams, WritingToAClosedPeerIsAnErrorThenCloseAndNoSigpipe) {
  peer->stream().close();
  stream->write("hello");
  note_events();
  loop->run();
  EXPECT_EQ(log, "error close");
  EXPECT_EQ(stream->write("more"), WriteResult::closed);
}

TEST_P(Streams, AListenerThatThrowsFailsItsStreamAlone) {
  note_events();
  stream->on_data([](std::string_view /*bytes*/) { fail_with("oops"); });
  peer->write("hello");
  loop->run();
  EXPECT_EQ(log, "hello error close");
}

TEST_P(Streams, PausingAndResumingLosesNothing) {
  std::string received;
  stream->on_data([&](std::string_view bytes) {
    received += bytes;
    stream->pause();
    loop->after(1s,
                [&, size = received.size()] {
                  EXPECT_EQ(received.size(), size);
                  stream->resume();
                })
        .detach();
  });
  const std::string sent = many_bytes();
  peer_says_only(sent);
  loop->run();
  EXPECT_TRUE(received == sent);
}

TEST_P(Streams, AWriteAtTheHighWaterMarkIsKeptAndOneDrainFollows) {
  reconnect({.high_water_mark = 4});
  stream->on_drain(noting("drain"));
  EXPECT_EQ(stream->write("abc"), WriteResult::ok);
  EXPECT_EQ(stream->write("d"), WriteResult::full);
  EXPECT_EQ(stream->write("e"), WriteResult::full);
  EXPECT_EQ(peer->read(), "abcde");
  EXPECT_EQ(stream->write("f"), WriteResult::ok);
  loop->run();
  EXPECT_EQ(log, "drain");
}

TEST_P(Streams, PastTheHardCapItFailsAndCloses) {
  reconnect({.hard_cap = 4});
  note_events();
  EXPECT_EQ(stream->write("abcde"), WriteResult::closed);
  loop->run();
  EXPECT_EQ(log, "error close");
}

TEST_P(Streams, EvenTheHighestHardCapRefusesFiveGibibytesWithoutACopy) {
  constexpr std::size_t size = std::size_t{5} << 30;
  void* const zeros = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(zeros, MAP_FAILED);
  reconnect({.hard_cap = UINT32_MAX});
  note_events();
  EXPECT_EQ(stream->write({static_cast<const char*>(zeros), size}), WriteResult::closed);
  loop->run();
  EXPECT_EQ(log, "error close");
  ::munmap(zeros, size);
}

TEST_P(Streams, TheStandardStreamsCarryBytesAndStayBlockingForOthers) {
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    const auto open_as = [](int number, const os::Descriptor& end, Connection (*open)()) {
      const os::Descriptor original(::dup(number));
      ::dup2(end.number(), number);
      AsyncSocket opened(open());
      EXPECT_EQ(::fcntl(number, F_GETFL) & O_NONBLOCK, 0);
      ::dup2(original.number(), number);
      return opened;
    };
    AsyncSocket reader = open_as(STDIN_FILENO, os::Descriptor(ends[0]), standard_input);
    AsyncSocket writer = open_as(output, os::Descriptor(ends[1]),
                                 output == STDOUT_FILENO ? standard_output : standard_error);
    writer.send(many_bytes()).then([&] { writer.stream().end(); }).detach();
    EXPECT_TRUE(await(read_to_end(reader)) == many_bytes());
  }
}

TEST_P(Streams, CloseDiscardsAndIsSafeToRepeat) {
  note_events();
  stream->write("lost");
  stream->close();
  stream->close();
  EXPECT_EQ(log, "");
  EXPECT_EQ(peer->read(), "");
  stream->close();
  loop->run();
  EXPECT_EQ(log, "close");
}

TEST_P(Streams, WhatWasWrittenOutlivesTheLastOwner) {
  const std::string sent = many_bytes();
  stream->write(sent);
  stream.reset();
  EXPECT_TRUE(await(read_to_end(*peer)) == sent);
}

TEST_P(Streams, OneWithNoOwnerClosesWhenItsInputEnds) {
  note_events();
  stream.reset();
  peer_says_only("hello");
  loop->run();
  EXPECT_EQ(log, "hello end close");
}

TEST_P(Streams, OneWithNoOwnerGivesUpOnAPeerThatNeverReads) {
  stream->on_close(noting("close"));
  stream->write(many_bytes());
  stream.reset();
  loop->run();
  EXPECT_EQ(log, "close");
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("peer that does not read")));
}

TEST_P(Streams, AnEndedOneGivesUpOnAPeerThatNeverStopsSending) {
  const Handle chatter = loop->every(50ms, [this] { peer->stream().write("more"); });
  stream->end();
  await(sleep(1900ms));
  EXPECT_FALSE(stream->closed());
  await(sleep(200ms));
  EXPECT_TRUE(stream->closed());
}

TEST_P(Streams, NoDataEventExceedsTheLargestReadWhateverWasAskedFor) {
  reconnect({.read_size = 1'000'000});
  std::vector<std::size_t> sizes;
  stream->on_data([&](std::string_view bytes) { sizes.push_back(bytes.size()); });
  peer_says_only(std::string(100'000, 'x'));
  loop->run();
  EXPECT_THAT(sizes, testing::AllOf(testing::Contains(65'536), testing::Each(testing::Le(65'536))));
}

TEST_P(Streams, APipePausesItsSourceUntilDrain) {
  auto [near, far] = socket_pair();
  const auto destination = Stream::open(std::move(near));
  AsyncSocket reader(std::move(far));
  pipe(stream, destination);
  const std::string sent = many_bytes();
  const auto sending = spawn([&] {
    peer_says_only(sent);
    await(peer->flush());
  });
  await(sleep(1s));
  EXPECT_TRUE(sending.pending());
  EXPECT_LT(destination->queued(), 200'000U);
  EXPECT_TRUE(await(read_to_end(reader)) == sent);
}

TEST_P(Streams, APipeFromAClosedSourceEndsItsDestination) {
  auto source = Stream::open(socket_pair().first);
  source->close();
  loop->run();
  pipe(std::exchange(source, nullptr), stream);
  EXPECT_EQ(peer->read(), "");
}

TEST_P(Streams, ASocketThatNeverRunsDryLeavesTimeForTimers) {
  reconnect({.read_size = 1});
  note_events();
  peer->write("abc");
  const Handle periodic = loop->every(0s, [this] {
    clock.advance(1s);
    note("timer");
  });
  for (int tick = 0; tick < 3; ++tick) run_one_tick();
  EXPECT_EQ(log, "timer a timer b timer c");
}

TEST_P(Streams, InputThatComesWithItsDeadlineIsNotLost) {
  loop->after(1s, [this] { stream->write("hello"); }).detach();
  EXPECT_THROW(await(timeout(peer->receive(), 1s)), TimedOut);
  await(sleep(1s));
  EXPECT_EQ(peer->read(), "hello");
}

TEST_P(Streams, ASecondReaderIsRefusedAndClosingWakesTheReaderAndTheWriter) {
  const Promise<std::string> reading = peer->receive();
  peer->write(many_bytes());
  const Promise<> sending = peer->send("more");
  EXPECT_THROW(peer->read(), std::logic_error);
  peer->stream().close();
  EXPECT_THROW(await(reading), std::system_error);
  EXPECT_THROW(await(sending), std::system_error);
}

TEST_P(Streams, EndingTheOutputWakesAWaitingWriter) {
  peer->send(many_bytes()).detach();
  const Promise<> sending = peer->send("too late");
  peer->stream().end_output();
  stream->on_data([](std::string_view /*bytes*/) {});
  stream->on_end([] {});
  EXPECT_THROW(await(sending), std::system_error);
}

TEST_P(Streams, ManyTasksMayWriteAndEachSendGoesOutWholeAndInOrder) {
  stream.reset();
  auto [near, far] = socket_pair();
  AsyncSocket shared(std::move(near));
  AsyncSocket reader(std::move(far));
  std::string expected;
  std::vector<Promise<>> writers;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    const std::string message(letter == 'c' ? 3 : 500'000, letter);
    expected += message;
    writers.push_back(spawn([&shared, message] { shared.write(message); }));
  }
  const Promise<> closed = all(writers).then([&] { return shared.close(); });
  EXPECT_TRUE(await(read_to_end(reader)) == expected);
  await(closed);
}

TEST_P(Streams, ACancelledSendGoesOutWholeOrNotAtAll) {
  std::string received;
  const Promise<> begun = peer->send(many_bytes());
  const Promise<> waiting = peer->send("never");
  peer->send("last").detach();
  begun.cancel();
  waiting.cancel();
  stream->on_data([&](std::string_view bytes) { received += bytes; });
  await(peer->close());
  loop->run();
  EXPECT_TRUE(received == many_bytes() + "last");
}

TEST_P(Streams, TooManyWaitingSendsAreRefused) {
  const Promise<> first = peer->send(many_bytes());
  for (std::size_t count = 0; count < AsyncSocket::max_waiting_sends; ++count) {
    peer->send("x").detach();
  }
  EXPECT_THROW(await(peer->send("x")), std::length_error);
  stream->on_data([](std::string_view /*bytes*/) {});
  await(first);
  await(peer->close());
}

TEST_P(Streams, FlushAndCloseWaitForTheLastByteAndSayIfItDidNotGoOut) {
  await(peer->flush());
  peer->write(many_bytes());
  const auto flushed = peer->flush();
  const auto closed = peer->close();
  await(sleep(1s));
  EXPECT_TRUE(flushed.pending() && closed.pending());
  EXPECT_THROW(await(peer->send("late")), std::system_error);
  stream->close();
  for (const auto& promise : {flushed, closed, peer->close()}) {
    EXPECT_THAT(error_of(promise), HasSubstr("Connection reset by peer"));
  }
}

TEST_P(Streams, AFlushOrACloseComesAfterTheSendsThatWereMadeBeforeIt) {
  stream->on_data([this](std::string_view bytes) { note(std::string(bytes)); });
  const auto hello = peer->send("hello");
  await(all(hello, peer->flush()));
  EXPECT_EQ(peer->stream().queued(), 0);
  const auto bye = peer->send("bye");
  await(all(bye, peer->close()));
  EXPECT_THAT(log, testing::MatchesRegex("hello ?bye"));
}

TEST_P(Streams, ASendThatWaitsForRoomCanLoseARaceAndHasThenSentNothing) {
  peer->write(many_bytes());
  EXPECT_EQ(await(select(peer->send(many_bytes()), sleep(1s))).index(), 1);
  std::size_t received = 0;
  stream->on_data([&](std::string_view bytes) { received += bytes.size(); });
  await(peer->close());
  EXPECT_EQ(received, many_bytes().size());
}

TEST_P(Streams, ARaceOfTwoReadsOfOneSocketIsRefused) {
  EXPECT_THROW(await(select(peer->receive_line(), peer->receive_exactly(4))), std::logic_error);
}

TEST_P(Streams, ASendThatOutlivesItsSocketBeginsWhenThatGoes) {
  stream->on_data([this](std::string_view bytes) { note(std::string(bytes)); });
  const auto sent = std::exchange(peer, std::nullopt)->send("hello");
  await(sent);
  loop->run();
  EXPECT_EQ(log, "hello");
}

TEST_P(Streams, ASendThatHasLostItsRaceDoesNotBeginWhenItsSocketIsFlushed) {
  stream->on_data([this](std::string_view bytes) { note(std::string(bytes)); });
  const Promise<> one = race(peer->send("x"), race(peer->send("x"), peer->send("x")));
  await(peer->flush());
  await(one);
  peer.reset();
  loop->run();
  EXPECT_EQ(log, "x");
}

TEST_P(Streams, AClosesPromiseOutlivesItsSocket) {
  std::string received;
  peer->send(many_bytes()).detach();
  const auto closed = peer->close();
  peer.reset();
  await(sleep(1s));
  EXPECT_TRUE(closed.pending());
  stream->on_data([&](std::string_view bytes) { received += bytes; });
  await(closed);
  loop->run();
  EXPECT_TRUE(received == many_bytes());
}

TEST_P(Streams, AReceiveThatLosesARaceLosesNoInput) {
  stream->write("hello");
  stream->flush();
  await(readable(peer->stream().transport()->number()));
  const auto first = race(resolved(std::string("other")), peer->receive());
  EXPECT_EQ(await(first), "other");
  EXPECT_EQ(peer->read(), "hello");
}

TEST_P(Streams, OutputThatThePeerNeverTakesIsReportedWhenTheLoopEnds) {
  const auto [unread, ours] = [] {
    auto [near, far] = socket_pair();
    return std::pair(std::move(near), Stream::open(std::move(far)));
  }();
  ours->write(many_bytes());
  loop.reset();
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("peer that does not read")));
}

TEST_P(Streams, APausedStreamThatAsksForItHearsOfAReset) {
  struct Paused final : BasicStream {
    explicit Paused(Connection connection) : BasicStream(std::move(connection)) {
      fail_on_reset();
      resume();
    }
    void handle_data(std::string_view /*bytes*/) override { pause(); }
  } paused(std::invoke([this] {
    auto [near, far] = socket_pair();
    peer.emplace(std::move(far));
    return std::move(near);
  }));
  peer->write("question");
  paused.write("unread, so that closing is a reset");
  await(sleep(1s));
  peer->write("another");
  await(sleep(1s));
  EXPECT_FALSE(paused.closed());
  peer->stream().close();
  await(sleep(1s));
  EXPECT_EQ(paused.closed(), GetParam() != "select");
}

TEST_P(Streams, DestroyingTheLoopInMidTransferClosesEverythingAndCallsNobody) {
  const std::size_t before = open_descriptors();
  auto [near, far] = socket_pair();
  const auto echo = Stream::open(std::move(near));
  pipe(echo, echo);
  spawn([socket = AsyncSocket(std::move(far))]() mutable { socket.write(many_bytes()); }).detach();
  note_events();
  await(sleep(1s));
  use_real_clock();
  EXPECT_EQ(log, "");
  EXPECT_EQ(open_descriptors(), before - 2);
}

}  // namespace
}  // namespace runtime_test
