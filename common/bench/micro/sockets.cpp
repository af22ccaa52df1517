// Reading lines, and round trips over UDP and Unix sockets. Both ends share one thread, so the time
// is that of both. sockets.go has the same three loads.

#include <uv.h>

#include <array>
#include <string>

#include <bench/micro/measure.hpp>
#include <fibloop/io.hpp>
#include <fibloop/io/datagram_socket.hpp>

namespace micro::sockets {
namespace {

using namespace fibloop;

constexpr std::int64_t trips = 1000;

void check_line(const std::optional<std::string>& line, std::size_t size) {
  if (!line || line->size() != size) std::abort();
}

Promise<> lines_in_a_fiber(AsyncSocket& reader, std::size_t count, std::size_t size) {
  for (; count > 0; --count) check_line(reader.read_line(), size);
  return resolved();
}

Promise<> lines_in_a_coroutine(AsyncSocket& reader, std::size_t count, std::size_t size) {
  for (; count > 0; --count) {
    const std::optional<std::string> line = co_await reader.receive_line();
    check_line(line, size);
  }
}

/// Lines of this many bytes with their ending, four megabytes an iteration, each into a string.
void read_lines(benchmark::State& state, decltype(lines_in_a_fiber) read) {
  const Loop loop;
  const auto size = static_cast<std::size_t>(state.range(0));
  const std::size_t count = 4'000'000 / size;
  std::string text;
  while (text.size() < count * size) text += std::string(size - 2, 'x') + "\r\n";

  auto [near, far] = socket_pair();
  AsyncSocket reader(std::move(near));
  AsyncSocket writer(std::move(far));
  await(spawn([&] {
    for ([[maybe_unused]] auto iteration : state) {
      state.PauseTiming();
      std::string copy = text;
      state.ResumeTiming();
      const Promise<> sent = writer.send(std::move(copy));
      await(read(reader, count, size - 2));
      await(sent);
    }
  }));
  count_operations(state, static_cast<std::int64_t>(count));
}

/// Runs `ask`, which returns the answer to a message, in one fiber and `echo` in another.
template <typename Ask, typename Echo>
void run_trips(benchmark::State& state, Ask ask, Echo echo) {
  const std::string message(state.range(0), 'x');
  const Promise<> server = spawn([&] {
    while (true) echo();
  });
  const Promise<> client = spawn([&] {
    for ([[maybe_unused]] auto iteration : state) {
      for (std::int64_t trip = 0; trip < trips; ++trip) {
        if (ask(message).size() != message.size()) std::abort();
      }
    }
  });
  await(race(client, server));
  count_operations(state, trips);
}

void udp_trips(benchmark::State& state) {
  const Loop loop;
  DatagramSocket server = DatagramSocket::bind("0");
  DatagramSocket client = DatagramSocket::connect(server.address());
  const auto ask = [&](const std::string& message) {
    await(client.send(message));
    return await(client.receive()).bytes;
  };
  run_trips(state, ask, [&] {
    const Datagram request = await(server.receive());
    await(server.send_to(request.bytes, request.sender));
  });
}

void unix_trips(benchmark::State& state) {
  const Loop loop;
  auto [near, far] = socket_pair();
  AsyncSocket client(std::move(near));
  AsyncSocket server(std::move(far));
  const auto ask = [&](const std::string& message) {
    client.write(message);
    return client.read();
  };
  run_trips(state, ask, [&] { server.write(server.read()); });
}

/// A libuv loop whose two ends both echo, until the client has had its answers.
struct UvTrips {
  explicit UvTrips(const benchmark::State& state) : message(state.range(0), 'x') {
    uv_loop_init(&loop);
    loop.data = this;
  }

  static void lend_buffer(uv_handle_t* /*end*/, std::size_t /*size*/, uv_buf_t* buffer) {
    static std::array<char, 65536> bytes;
    *buffer = uv_buf_init(bytes.data(), bytes.size());
  }

  /// Called for each message that arrives at either end.
  static bool goes_on(uv_loop_t* loop, ssize_t size) {
    auto& self = *static_cast<UvTrips*>(loop->data);
    if (size != std::ssize(self.message)) std::abort();
    if (--self.messages_left == 0) uv_stop(loop);
    return self.messages_left > 0;
  }

  template <typename Send>
  void run(benchmark::State& state, Send send_first) {
    for ([[maybe_unused]] auto iteration : state) {
      messages_left = 2 * trips;
      send_first(uv_buf_init(message.data(), message.size()));
      uv_run(&loop, UV_RUN_DEFAULT);
    }
    uv_walk(&loop, [](uv_handle_t* end, void* /*unused*/) { uv_close(end, nullptr); }, nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    count_operations(state, trips);
  }

  uv_loop_t loop{};
  std::string message;
  std::int64_t messages_left = 0;
};

void udp_trips_in_libuv(benchmark::State& state) {
  UvTrips uv(state);
  const auto echo = [](uv_udp_t* end, ssize_t size, const uv_buf_t* buffer, const sockaddr* sender,
                       unsigned /*flags*/) {
    if (size == 0 || !UvTrips::goes_on(end->loop, size)) return;
    const uv_buf_t reply = uv_buf_init(buffer->base, size);
    const bool connected = end->data != nullptr;
    uv_udp_try_send(end, &reply, 1, connected ? nullptr : sender);
  };
  uv_udp_t server{};
  uv_udp_t client{.data = &uv};
  sockaddr address = *os::Address::parse("0").data();
  int size = sizeof address;
  uv_udp_init(&uv.loop, &server);
  uv_udp_bind(&server, &address, 0);
  uv_udp_getsockname(&server, &address, &size);
  uv_udp_init(&uv.loop, &client);
  uv_udp_connect(&client, &address);
  for (uv_udp_t* end : {&server, &client}) uv_udp_recv_start(end, UvTrips::lend_buffer, echo);
  uv.run(state, [&](uv_buf_t message) { uv_udp_try_send(&client, &message, 1, nullptr); });
}

void unix_trips_in_libuv(benchmark::State& state) {
  UvTrips uv(state);
  const auto echo = [](uv_stream_t* end, ssize_t size, const uv_buf_t* buffer) {
    if (size == 0 || !UvTrips::goes_on(end->loop, size)) return;
    const uv_buf_t reply = uv_buf_init(buffer->base, size);
    uv_try_write(end, &reply, 1);
  };
  std::array<uv_os_sock_t, 2> sockets{};
  uv_socketpair(SOCK_STREAM, 0, sockets.data(), UV_NONBLOCK_PIPE, UV_NONBLOCK_PIPE);
  std::array<uv_pipe_t, 2> ends{};
  const auto stream = [&](std::size_t end) { return reinterpret_cast<uv_stream_t*>(&ends[end]); };
  for (std::size_t end = 0; end < ends.size(); ++end) {
    uv_pipe_init(&uv.loop, &ends[end], 0);
    uv_pipe_open(&ends[end], sockets[end]);
    uv_read_start(stream(end), UvTrips::lend_buffer, echo);
  }
  uv.run(state, [&](uv_buf_t message) { uv_try_write(stream(0), &message, 1); });
}

void go_peer(benchmark::State& state, const char* load) { in_go(state, load, "sockets.go"); }

BENCHMARK_CAPTURE(read_lines, coroutine, lines_in_a_coroutine)
    ->Name("lines/fibloop_coroutine")
    ->Arg(100)
    ->UseRealTime();
BENCHMARK_CAPTURE(read_lines, fiber, lines_in_a_fiber)
    ->Name("lines/fibloop")
    ->Arg(16)
    ->Arg(100)
    ->Arg(10'000)
    ->UseRealTime();
BENCHMARK_CAPTURE(go_peer, lines, "lines")
    ->Name("lines/go")
    ->Arg(16)
    ->Arg(100)
    ->Arg(10'000)
    ->Apply(timed_by_peer);
BENCHMARK(udp_trips)->Name("udp_trip/fibloop")->Arg(64)->UseRealTime();
BENCHMARK(udp_trips_in_libuv)->Name("udp_trip/libuv")->Arg(64)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, udp, "udp")->Name("udp_trip/go")->Arg(64)->Apply(timed_by_peer);
BENCHMARK(unix_trips)->Name("unix_trip/fibloop")->Arg(64)->UseRealTime();
BENCHMARK(unix_trips_in_libuv)->Name("unix_trip/libuv")->Arg(64)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, local, "unix")->Name("unix_trip/go")->Arg(64)->Apply(timed_by_peer);

}  // namespace
}  // namespace micro::sockets
