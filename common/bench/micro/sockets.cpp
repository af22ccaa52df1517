// Lines and round trips on a Unix socket. Both ends share one thread, so the time is that of both.

#include <uv.h>

#include <array>

#include <bench/micro/loads.hpp>
#include <fibloop/io.hpp>

namespace bench::micro {
namespace {

using namespace fibloop;

constexpr int lines = 40'000;          // In one batch.
constexpr std::size_t line_size = 98;  // Without its ending.
constexpr int trips = 1000;            // In one batch.
constexpr ssize_t message_size = 64;

Promise<> receive_lines(AsyncSocket& reader) {
  for (int count = 0; count < lines; ++count) {
    const std::optional<std::string> line = co_await reader.receive_line();
    verify(line && line->size() == line_size);
  }
}

double lines_in_fibloop(Seconds length) {
  std::string text;
  for (int count = 0; count < lines; ++count) text += std::string(line_size, 'x') + "\r\n";
  auto [near, far] = socket_pair();
  AsyncSocket reader(std::move(near));
  AsyncSocket writer(std::move(far));
  const auto batch = [&] {
    const Promise<> sent = writer.send(text);
    await(receive_lines(reader));
    await(sent);
  };
  return lines * rate_of(length, batch);
}

double trips_in_fibloop(Seconds length) {
  auto [near, far] = socket_pair();
  AsyncSocket client(std::move(near));
  AsyncSocket server(std::move(far));
  const std::string message(message_size, 'x');
  const auto batch = [&] {
    const Promise<> echoed = spawn([&] {
      for (int trip = 0; trip < trips; ++trip) server.write(server.read());
    });
    for (int trip = 0; trip < trips; ++trip) {
      client.write(message);
      verify(client.read() == message);
    }
    await(echoed);
  };
  return trips * rate_of(length, batch);
}

/// Both ends echo, until a batch of messages has gone by.
double trips_in_libuv(Seconds length) {
  static std::array<char, 65536> bytes;
  static int messages_left = 0;
  const auto lend_buffer = [](uv_handle_t* /*end*/, std::size_t /*size*/, uv_buf_t* buffer) {
    *buffer = uv_buf_init(bytes.data(), bytes.size());
  };
  const auto echo = [](uv_stream_t* end, ssize_t size, const uv_buf_t* buffer) {
    if (size == 0) return;
    if (size != message_size || --messages_left == 0) return uv_stop(end->loop);
    const uv_buf_t reply = uv_buf_init(buffer->base, size);
    uv_try_write(end, &reply, 1);
  };

  uv_loop_t* const loop = uv_default_loop();
  std::array<uv_os_sock_t, 2> sockets{};
  uv_socketpair(SOCK_STREAM, 0, sockets.data(), UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
  std::array<uv_pipe_t, 2> ends{};
  const auto stream = [&](std::size_t end) { return reinterpret_cast<uv_stream_t*>(&ends[end]); };
  for (std::size_t end = 0; end < ends.size(); ++end) {
    uv_pipe_init(loop, &ends[end], 0);
    uv_pipe_open(&ends[end], sockets[end]);
    uv_read_start(stream(end), lend_buffer, echo);
  }
  const double batches = rate_of(length, [&] {
    messages_left = 2 * trips;
    const uv_buf_t first = uv_buf_init(bytes.data(), message_size);
    uv_try_write(stream(0), &first, 1);
    uv_run(loop, UV_RUN_DEFAULT);
    verify(messages_left == 0);
  });
  for (uv_pipe_t& end : ends) uv_close(reinterpret_cast<uv_handle_t*>(&end), nullptr);
  uv_run(loop, UV_RUN_DEFAULT);
  return trips * batches;
}

}  // namespace

Match read_lines() { return {on_a_loop(lines_in_fibloop), {in_go("lines", 0.9)}}; }

Match make_round_trips() { return {on_a_loop(trips_in_fibloop), {{"libuv", trips_in_libuv, 0.9}}}; }

}  // namespace bench::micro
