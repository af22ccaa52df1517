// Files in pieces, appends and child processes, beside libuv and Go. The files stay in the kernel's
// memory, so this times the libraries and not the disk.

#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include <filesystem>
#include <fstream>

#include <bench/micro/measure.hpp>
#include <fibloop/fibloop.hpp>

namespace micro::files {
namespace {

using namespace fibloop;

constexpr std::int64_t file_size = std::int64_t{16} << 20;
constexpr int appends_in_a_batch = 1000;

/// One load's file, and the piece that it reads or writes at a time.
struct Scratch {
  explicit Scratch(const benchmark::State& state) : piece(state.range(0), 'x') {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { ::unlink(path.c_str()); }

  void fill() const { std::ofstream(path) << std::string(file_size, 'x'); }
  /// Checks what a batch has written, and removes it.
  void expect_size(std::int64_t size) const {
    require(std::cmp_equal(std::filesystem::file_size(path), size));
    ::unlink(path.c_str());
  }
  static void require(bool right) {
    if (!right) throw std::runtime_error("a file has the wrong size");
  }
  std::int64_t pieces() const { return file_size / std::ssize(piece); }

  std::string path =
      std::filesystem::temp_directory_path() / fmt::format("fibloop-microbench-{}", ::getpid());
  std::string piece;
};

template <typename Batch>
void time_in_a_fiber(benchmark::State& state, std::int64_t operations, Batch batch) {
  const Loop loop;
  await(spawn([&] {
    for ([[maybe_unused]] auto iteration : state) batch();
  }));
  count_operations(state, operations);
}

void read_pieces(benchmark::State& state) {
  const Scratch scratch(state);
  scratch.fill();
  time_in_a_fiber(state, scratch.pieces(), [&] {
    AsyncSocket file(await(open_file(scratch.path)));
    std::int64_t total = 0;
    while (const std::int64_t count = std::ssize(file.read())) total += count;
    Scratch::require(total == file_size);
  });
}

void write_pieces(benchmark::State& state) {
  const Scratch scratch(state);
  time_in_a_fiber(state, scratch.pieces(), [&] {
    AsyncSocket file(await(open_file(scratch.path, FileMode::write)));
    for (std::int64_t left = scratch.pieces(); left > 0; --left) file.write(scratch.piece);
    await(file.close());
    scratch.expect_size(file_size);
  });
}

void append_lines(benchmark::State& state) {
  const Scratch scratch(state);
  time_in_a_fiber(state, appends_in_a_batch, [&] {
    for (int line = 1; line < appends_in_a_batch; ++line) {
      append_file(scratch.path, scratch.piece).detach();
    }
    await(append_file(scratch.path, scratch.piece));
    scratch.expect_size(appends_in_a_batch * std::ssize(scratch.piece));
  });
}

void run_children(benchmark::State& state) {
  const ChildOptions options{.environment = {{"GREETING", "hello"}}, .folder = "/"};
  time_in_a_fiber(state, 1, [&] {
    const CommandResult result = await(run_command({"printenv", "GREETING"}, options));
    if (result.output != "hello\n") throw std::runtime_error("the child printed something else");
  });
}

/// Makes one of libuv's file requests on its pool, runs its loop until that is done, and returns
/// the result.
template <typename Call, typename... Arguments>
std::int64_t in_libuv(Call call, Arguments... arguments) {
  uv_fs_t request{};
  call(uv_default_loop(), &request, arguments..., [](uv_fs_t* /*done*/) {});
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  uv_fs_req_cleanup(&request);
  if (request.result < 0) throw std::runtime_error(uv_strerror(static_cast<int>(request.result)));
  return request.result;
}

/// Opens the file, calls `read_or_write` on it `count` times, and returns how many bytes that was.
template <typename Call>
std::int64_t pieces_in_libuv(Scratch& scratch, int flags, Call read_or_write, std::int64_t count) {
  const uv_buf_t buffer = uv_buf_init(scratch.piece.data(), scratch.piece.size());
  const auto file = static_cast<int>(in_libuv(uv_fs_open, scratch.path.c_str(), flags, 0666));
  std::int64_t total = 0;
  for (; count > 0; --count) total += in_libuv(read_or_write, file, &buffer, 1, -1);
  in_libuv(uv_fs_close, file);
  return total;
}

void read_in_libuv(benchmark::State& state) {
  Scratch scratch(state);
  scratch.fill();
  for ([[maybe_unused]] auto iteration : state) {
    Scratch::require(pieces_in_libuv(scratch, O_RDONLY, uv_fs_read, scratch.pieces()) == file_size);
  }
  count_operations(state, scratch.pieces());
}

void write_in_libuv(benchmark::State& state) {
  Scratch scratch(state);
  for ([[maybe_unused]] auto iteration : state) {
    pieces_in_libuv(scratch, O_WRONLY | O_CREAT | O_TRUNC, uv_fs_write, scratch.pieces());
    scratch.expect_size(file_size);
  }
  count_operations(state, scratch.pieces());
}

void append_in_libuv(benchmark::State& state) {
  Scratch scratch(state);
  for ([[maybe_unused]] auto iteration : state) {
    for (int line = 0; line < appends_in_a_batch; ++line) {
      pieces_in_libuv(scratch, O_WRONLY | O_CREAT | O_APPEND, uv_fs_write, 1);
    }
    scratch.expect_size(appends_in_a_batch * std::ssize(scratch.piece));
  }
  count_operations(state, appends_in_a_batch);
}

void go_peer(benchmark::State& state, const char* load) { in_go(state, load, "files.go"); }

BENCHMARK(read_pieces)->Name("file_read/fibloop")->Arg(65536)->UseRealTime();
BENCHMARK(read_in_libuv)->Name("file_read/libuv")->Arg(65536)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, read, "read")->Name("file_read/go")->Arg(65536)->Apply(timed_by_peer);
BENCHMARK(write_pieces)->Name("file_write/fibloop")->Arg(128)->Arg(65536)->UseRealTime();
BENCHMARK(write_in_libuv)->Name("file_write/libuv")->Arg(65536)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, write, "write")
    ->Name("file_write/go")
    ->Arg(128)
    ->Arg(65536)
    ->Apply(timed_by_peer);
BENCHMARK(append_lines)->Name("file_append/fibloop")->Arg(128)->UseRealTime();
BENCHMARK(append_in_libuv)->Name("file_append/libuv")->Arg(128)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, append, "append")
    ->Name("file_append/go")
    ->Arg(128)
    ->Apply(timed_by_peer);
BENCHMARK(run_children)->Name("child/fibloop")->Arg(1)->UseRealTime();
BENCHMARK_CAPTURE(go_peer, child, "child")->Name("child/go")->Arg(1)->Apply(timed_by_peer);

}  // namespace
}  // namespace micro::files
