#include <fibloop/async/events.hpp>

namespace fibloop {
namespace {

/// Resolves at a callback's first call. The callback owns the state, and the state owns the
/// callback's handle, so both last until it fires, is cancelled or loses its loop.
struct EventState final : detail::State<void> {
  explicit EventState(WaitReason event) : reason(event) {}
  void handle_cancel() override { handle.cancel(); }
  std::string describe() const override { return reason.to_string(); }

  WaitReason reason;
  Handle handle;
};

/// The callback. If it is destroyed before its call, the promise is cancelled.
struct Trigger {
  detail::Ref<EventState> state;

  explicit Trigger(detail::Ref<EventState> event) : state(std::move(event)) {}
  Trigger(Trigger&&) = default;
  ~Trigger() {
    if (state && state->pending()) state->reject(cancellation());
  }
  void operator()() const {
    state->fulfil({});
    state->handle.cancel();
  }
};

template <typename Subscribe>
Promise<> first_call(WaitReason reason, Subscribe subscribe) {
  detail::Ref<EventState> state = new EventState(reason);
  state->handle = subscribe(Loop::current(), Trigger(state));
  return Promise<>(std::move(state));
}

Promise<> ready(int descriptor, os::Direction direction, const char* reason) {
  return first_call({reason, descriptor}, [&](Loop& loop, Callback call) {
    return loop.watch(descriptor, direction, std::move(call));
  });
}

}  // namespace

Promise<> sleep(Delay delay) {
  return first_call({"a timer"},
                    [&](Loop& loop, Callback call) { return loop.after(delay, std::move(call)); });
}

Promise<> readable(int descriptor) {
  return ready(descriptor, os::Direction::read, "input on descriptor");
}

Promise<> writable(int descriptor) {
  return ready(descriptor, os::Direction::write, "room on descriptor");
}

Promise<> signalled(int signal) {
  return first_call({"signal", signal}, [&](Loop& loop, Callback call) {
    return loop.on_signal(signal, std::move(call));
  });
}

}  // namespace fibloop
