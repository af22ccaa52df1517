#include <fibloop/io/stream.hpp>

#include <fibloop/async/errors.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

/// Listeners that are added meanwhile wait for the next event.
template <typename Listener, typename... Args>
void call_each(std::list<Listener>& listeners, const Args&... args) {
  auto listener = listeners.begin();
  for (std::size_t left = listeners.size(); left > 0; --left) (*listener++)(args...);
}

}  // namespace

std::shared_ptr<Stream> Stream::open(Connection connection, StreamLimits limits) {
  return {std::make_unique<Stream>(Private{}, std::move(connection), limits).release(), Release{}};
}

void Stream::on_data(Function<void(std::string_view)> listener) {
  if (data_.empty()) resume();
  listen(data_, std::move(listener));
}

void Stream::on_close(Callback listener) {
  if (finished_) return Loop::current().defer(std::move(listener));
  close_.push_back(std::move(listener));
}

void Stream::handle_data(std::string_view bytes) { call_each(data_, bytes); }

void Stream::handle_end() {
  if (end_.empty()) end();
  call_each(end_);
  if (!owned() && !closed()) handle_orphaned();  // Nobody is left who could end it.
}

void Stream::handle_drain() { call_each(drain_); }

void Stream::handle_error(std::exception_ptr error) {
  if (!error_.empty()) return call_each(error_, error);
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& failure) {
    if (!os::is_disconnect(failure)) report_unobserved(error);
  }
}

void Stream::handle_closed() {
  std::list<Callback> listeners = std::move(close_);
  handle_evicted();
  call_each(listeners);
}

void Stream::handle_evicted() {
  finished_ = true;
  data_.clear();
  end_.clear();
  drain_.clear();
  error_.clear();
  close_.clear();
}

void Stream::handle_orphaned() {
  if (data_.empty() || input_ended()) OwnedStream::handle_orphaned();
}

void pipe(const std::shared_ptr<Stream>& source, const std::shared_ptr<Stream>& destination) {
  source->on_data([from = source.get(), destination](std::string_view bytes) {
    if (destination->write(bytes) == WriteResult::full) from->pause();
  });
  destination->on_drain([source] { source->resume(); });
  source->on_end([destination] { destination->end_output(); });
  if (source->input_ended()) destination->end_output();

  // A close after the end of input is the normal course; one before it cuts the transfer short.
  source->on_close([weak = std::weak_ptr(source), destination] {
    if (const auto from = weak.lock(); from && !from->input_ended()) destination->end();
  });
  destination->on_close([source] {
    if (!source->input_ended()) source->end();
  });
}

}  // namespace fibloop
