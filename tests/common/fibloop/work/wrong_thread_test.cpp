// What belongs to a loop refuses any other thread, and says what to do instead.

#include <thread>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/fibloop.hpp>

namespace runtime_test {
namespace {

class WrongThread : public LoopTest {
 protected:
  WrongThread() { use_real_clock(); }

  static std::string error_on_another_thread(const std::function<void()>& use) {
    std::string error;
    std::thread([&] { error = message_of(outcome_of(use).error); }).join();
    return error;
  }
};

TEST_F(WrongThread, EveryUseIsRefusedWithAMessageThatNamesPostAndChangesNothing) {
  Deferred<> deferred;
  const Promise<> waiter = spawn([promise = deferred.promise()] { await(promise); });
  auto [near, far] = socket_pair();
  const auto stream = Stream::open(std::move(near));
  AsyncSocket socket(std::move(far));
  Listener listener("0");
  ThreadPool pool;
  Handle timer = loop->after(1h, [] {});
  Event event;
  Mutex mutex;
  const Channel<int> channel(1);
  yield();

  const std::vector<std::function<void()>> uses{
      [&] { deferred.resolve(); },
      [&] { waiter.cancel(); },
      [&] { waiter.then([] {}).detach(); },
      [&] { await(waiter); },
      [&] { stream->write("x"); },
      [&] { stream->close(); },
      [&] { stream->on_end([] {}); },
      [&] { socket.write("x"); },
      [&] { socket.receive().detach(); },
      [&] { listener.accept().detach(); },
      [&] { pool.submit([] {}).detach(); },
      [&] { timer.cancel(); },
      [&] { loop->defer([] {}); },
      [&] { loop->after(1s, [] {}).detach(); },
      [&] { loop->stop(); },
      [&] { event.set(); },
      [&] { mutex.lock().detach(); },
      [&] { channel.send(1).detach(); },
  };
  for (const auto& use : uses) {
    EXPECT_THAT(error_on_another_thread(use), HasSubstr("post()")) << &use - uses.data();
  }
  EXPECT_TRUE(timer.active());
  deferred.resolve();
  await(waiter);
}

TEST_F(WrongThread, ADeferredMayTravelToAThreadAndBackThroughPost) {
  Deferred<int> deferred;
  const Promise<int> promise = deferred.promise();
  const Handle waiting = loop->keep_alive();
  const std::jthread thread([this, deferred = std::move(deferred)]() mutable {
    loop->post([deferred = std::move(deferred)]() mutable { deferred.resolve(7); });
  });
  EXPECT_EQ(await(promise), 7);
}

TEST_F(WrongThread, ADeferredThatDiesThereFailsItsWaitersOnTheirOwnThread) {
  Deferred<> deferred;
  const Promise<> waiter = spawn([this, promise = deferred.promise()] {
    const os::ScopeExit guard([this] { EXPECT_EQ(Loop::existing(), &*loop); });
    await(promise);
  });
  yield();
  std::thread([deferred = std::move(deferred)] {}).join();
  EXPECT_THAT(error_of(waiter), HasSubstr("post()"));
}

}  // namespace
}  // namespace runtime_test
