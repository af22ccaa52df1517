#include <fibloop/io/stream.hpp>

namespace fibloop {
namespace {

/// Listeners that are added meanwhile wait for the next event. None is called as the loop ends.
template <typename Listener, typename... Args>
void call_each(std::list<Listener>& listeners, const Args&... args) {
  if (Loop::current().closing()) return;
  auto listener = listeners.begin();
  for (std::size_t left = listeners.size(); left > 0; --left) (*listener++)(args...);
}

}  // namespace

std::shared_ptr<Stream> Stream::open(Connection connection, StreamLimits limits) {
  return {new Stream(std::move(connection), limits), Disown{}};
}

void Stream::on_data(Function<void(std::string_view)> listener) {
  require_own_thread();
  if (data_.empty()) resume();
  listen(data_, std::move(listener));
}

void Stream::on_close(Callback listener) {
  require_own_thread();
  if (finished_) return Loop::current().defer(std::move(listener));
  close_.push_back(std::move(listener));
}

void Stream::handle_data(std::string_view bytes) { call_each(data_, bytes); }

void Stream::handle_end() {
  if (end_.empty()) end();
  call_each(end_);
  if (!attended() && !closed()) handle_unattended();  // Nobody is left who could end it.
}

void Stream::handle_drain() { call_each(drain_); }

void Stream::handle_error(std::exception_ptr error) {
  if (error_.empty() || Loop::current().closing()) report(error);
  call_each(error_, error);
}

void Stream::wrap_up() {
  std::list<Callback> listeners = std::move(close_);
  drop_listeners();
  call_each(listeners);
}

// One that has a data listener needs no owner.
void Stream::handle_unattended() {
  const bool listened_to = !data_.empty() && !input_ended() && !Loop::current().closing();
  if (!listened_to) OwnedStream::handle_unattended();
}

void Stream::drop_listeners() {
  finished_ = true;
  data_.clear();
  end_.clear();
  drain_.clear();
  error_.clear();
  close_.clear();
}

void pipe(const std::shared_ptr<Stream>& source, const std::shared_ptr<Stream>& destination) {
  source->on_data([from = source.get(), destination](std::string_view bytes) {
    if (destination->write(bytes) == WriteResult::full) from->pause();
  });
  destination->on_drain([source] { source->resume(); });
  source->on_end([destination] { destination->end_output(); });
  if (source->input_ended()) destination->end_output();
  destination->require_end();

  // A close after the end of input is the normal course; one before it cuts the transfer short.
  source->on_close([weak = std::weak_ptr(source), destination] {
    if (const auto from = weak.lock(); from && !from->input_ended()) destination->break_off();
  });
  destination->on_close([source] {
    if (!source->input_ended()) source->end();
  });
}

}  // namespace fibloop
