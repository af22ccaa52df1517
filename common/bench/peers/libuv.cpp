// libuv: callbacks, one read buffer for all clients, and its thread pool for heavy requests.
// A client is not read while its replies are computed or queued, which keeps them in order.

#include <uv.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "peer.hpp"

/// Owned by its handle, from accept until the close callback.
struct Client {
  uv_tcp_t handle;
  RequestParser parser;

  uv_stream_t* stream() { return reinterpret_cast<uv_stream_t*>(&handle); }
};

/// A batch that could not be answered at once. Owned by whichever of its requests is under way.
struct Batch {
  Client* client;
  std::vector<Request> requests;
  std::string replies;
  uv_work_t work;
  uv_write_t write;
};

template <typename Owned>
std::unique_ptr<Owned> reclaim(void* data) {
  return std::unique_ptr<Owned>(static_cast<Owned*>(data));
}

void check(int status) {
  if (status < 0) throw std::runtime_error(uv_strerror(status));
}

void close_client(Client& client) {
  uv_close(reinterpret_cast<uv_handle_t*>(&client.handle),
           [](uv_handle_t* handle) { reclaim<Client>(handle->data); });
}

void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer);

void resume_reading(Client& client) {
  const auto lend_buffer = [](uv_handle_t*, std::size_t, uv_buf_t* buffer) {
    static std::array<char, Socket::read_size> bytes;
    *buffer = uv_buf_init(bytes.data(), bytes.size());
  };
  if (client.parser.finished() || uv_read_start(client.stream(), lend_buffer, on_read) < 0) {
    close_client(client);
  }
}

void on_written(uv_write_t* write, int status) {
  const auto batch = reclaim<Batch>(write->data);
  status < 0 ? close_client(*batch->client) : resume_reading(*batch->client);
}

void queue_write(Batch* batch) {
  batch->write.data = batch;
  const uv_buf_t buffer = uv_buf_init(batch->replies.data(), batch->replies.size());
  const int status = uv_write(&batch->write, batch->client->stream(), &buffer, 1, on_written);
  if (status < 0) on_written(&batch->write, status);
}

void queue_work(Batch* batch) {
  batch->work.data = batch;
  const auto compute = [](uv_work_t* work) {
    auto* const heavy = static_cast<Batch*>(work->data);
    heavy->replies = replies_to(heavy->requests);
  };
  uv_queue_work(uv_default_loop(), &batch->work, compute,
                [](uv_work_t* work, int) { queue_write(static_cast<Batch*>(work->data)); });
}

void on_read(uv_stream_t* stream, ssize_t count, const uv_buf_t* buffer) {
  Client& client = *static_cast<Client*>(stream->data);
  if (count == 0) return;
  if (count < 0 && count != UV_EOF) return close_client(client);
  auto requests = client.parser.feed({buffer->base, count < 0 ? 0 : std::size_t(count)});
  if (is_heavy(requests)) {
    uv_read_stop(stream);
    return queue_work(new Batch{&client, std::move(requests)});
  }
  std::string replies = replies_to(requests);
  const uv_buf_t all = uv_buf_init(replies.data(), replies.size());
  if (!replies.empty()) replies.erase(0, std::max(0, uv_try_write(stream, &all, 1)));
  if (!replies.empty()) {
    uv_read_stop(stream);
    return queue_write(new Batch{&client, {}, std::move(replies)});
  }
  if (client.parser.finished()) close_client(client);
}

void on_connection(uv_stream_t* listener, int status) {
  if (status < 0) return;
  const RequestParser parser(*static_cast<Protocol*>(listener->data));
  Client& client = *new Client{.parser = parser};
  uv_tcp_init(listener->loop, &client.handle);
  client.handle.data = &client;
  uv_accept(listener, client.stream()) < 0 ? close_client(client) : resume_reading(client);
}

int main(int argc, char** argv) {
  CommandLine command_line("Fibonacci over TCP, on libuv.");
  int workers = 4;
  command_line.add_number("--workers", workers, 1, 1024, "Threads in the pool");
  return command_line.run(argc, argv, [&](const Options& options) {
    setenv("UV_THREADPOOL_SIZE", std::to_string(workers).c_str(), 1);
    const Socket socket = start_listening(options);
    Protocol protocol = options.protocol;
    uv_tcp_t listener{.data = &protocol};
    check(uv_tcp_init(uv_default_loop(), &listener));
    check(uv_tcp_open(&listener, socket.number()));
    check(uv_listen(reinterpret_cast<uv_stream_t*>(&listener), options.backlog, on_connection));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  });
}
