// An evented stream over a socket, a pipe or a standard stream.
#pragma once

#include <list>

#include <fibloop/io/detail/owned_stream.hpp>

namespace fibloop {

/// BasicStream has the methods and the order of events; this adds listeners. They are dropped when
/// the stream closes, so they may capture it. A stream with a data listener stays open without an
/// owner until its input ends. Any other is ended when its last owner lets go.
class Stream final : public detail::OwnedStream {
 public:
  static std::shared_ptr<Stream> open(Connection connection, StreamLimits limits = {});

  /// Reading starts with the first data listener, so no input is missed.
  void on_data(Function<void(std::string_view)> listener);
  /// With no end listener, the stream ends its own side when its input ends.
  void on_end(Callback listener) { listen(end_, std::move(listener)); }
  void on_drain(Callback listener) { listen(drain_, std::move(listener)); }
  /// With no error listener, errors other than a vanished peer go to `on_unobserved_error`.
  void on_error(Function<void(std::exception_ptr)> listener) {
    listen(error_, std::move(listener));
  }
  /// On a stream that has had its close event, the listener is called in the next tick.
  void on_close(Callback listener);

 private:
  Stream(Connection connection, StreamLimits limits) : OwnedStream(std::move(connection), limits) {}

  template <typename Listener>
  void listen(std::list<Listener>& listeners, Listener listener) {
    require_own_thread();
    if (!finished_) listeners.push_back(std::move(listener));
  }

  void handle_data(std::string_view bytes) override;
  void handle_end() override;
  void handle_drain() override;
  void handle_error(std::exception_ptr error) override;
  void wrap_up() override;
  void handle_unattended() override;
  void unwind() override { drop_listeners(); }
  void drop_listeners();

  std::list<Function<void(std::string_view)>> data_;
  std::list<Callback> end_;
  std::list<Callback> drain_;
  std::list<Function<void(std::exception_ptr)>> error_;
  std::list<Callback> close_;
  bool finished_ = false;
};

/// Sends all of `source`'s input to `destination`, and pauses `source` while `destination` is full,
/// so memory stays bounded. The end of input is passed on. If the source closes or the program
/// ends before that, the destination is broken off. If the destination closes, the source ends.
/// Two pipes in opposite directions make a proxy that respects a half-close.
void pipe(const std::shared_ptr<Stream>& source, const std::shared_ptr<Stream>& destination);

}  // namespace fibloop
