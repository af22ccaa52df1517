#include <fibloop/async/events.hpp>

namespace fibloop {
namespace {

/// Resolves at a callback's first call. The callback owns the state, and the state owns the
/// callback's handle, so both last until it fires, is cancelled or loses its loop.
struct EventState final : detail::State<void> {
  void cancel_work() override {
    abandon();
    handle.cancel();
  }
  Handle handle;
};

struct Trigger {
  detail::Ref<EventState> state;

  explicit Trigger(detail::Ref<EventState> event) : state(std::move(event)) {}
  Trigger(Trigger&&) = default;
  ~Trigger() {
    if (state) state->abandon();
  }
  void operator()() const {
    state->fulfil({});
    state->handle.cancel();
  }
};

template <typename Subscribe>
Promise<> first_call(Subscribe subscribe) {
  auto state = detail::make_ref<EventState>();
  state->handle = subscribe(Loop::current(), Trigger(state));
  return Promise<>(std::move(state));
}

Promise<> ready(int descriptor, os::Direction direction) {
  return first_call([&](Loop& loop, Callback call) {
    return loop.watch(descriptor, direction, std::move(call));
  });
}

}  // namespace

Promise<> sleep(Delay delay) {
  return first_call([&](Loop& loop, Callback call) { return loop.after(delay, std::move(call)); });
}

Promise<> readable(int descriptor) { return ready(descriptor, os::Direction::read); }

Promise<> writable(int descriptor) { return ready(descriptor, os::Direction::write); }

Promise<> signalled(int signal) {
  return first_call(
      [&](Loop& loop, Callback call) { return loop.on_signal(signal, std::move(call)); });
}

}  // namespace fibloop
