// Files that stay in the kernel's memory, so that this times the libraries and not the disk.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <bench/micro/loads.hpp>
#include <fibloop/fibloop.hpp>

namespace bench::micro {
namespace {

using namespace fibloop;

constexpr int pieces = 256;  // In one file.
constexpr std::size_t piece_size = 65536;
constexpr int appends = 1000;  // In one batch.
constexpr std::size_t append_size = 128;

std::string scratch_path() {
  return std::filesystem::temp_directory_path() / fmt::format("fibloop-microbench-{}", ::getpid());
}

void verify_and_remove(const std::string& path, std::size_t right_size) {
  const std::size_t size = std::filesystem::file_size(path);
  std::filesystem::remove(path);
  verify(size == right_size);
}

double read_pieces(Seconds length) {
  const std::string path = scratch_path();
  std::ofstream(path) << std::string(pieces * piece_size, 'x');
  const double files = rate_of(length, [&] {
    AsyncSocket file(await(open_file(path)));
    std::size_t total = 0;
    while (const std::size_t count = file.read().size()) total += count;
    verify(total == pieces * piece_size);
  });
  std::filesystem::remove(path);
  return pieces * files;
}

double write_pieces(Seconds length) {
  const std::string path = scratch_path();
  const std::string piece(piece_size, 'x');
  const auto batch = [&] {
    AsyncSocket file(await(open_file(path, FileMode::write)));
    for (int count = 0; count < pieces; ++count) file.write(piece);
    await(file.close());
    verify_and_remove(path, pieces * piece_size);
  };
  return pieces * rate_of(length, batch);
}

double append_lines(Seconds length) {
  const std::string path = scratch_path();
  const std::string line(append_size, 'x');
  const auto batch = [&] {
    for (int count = 1; count < appends; ++count) append_file(path, line).detach();
    await(append_file(path, line));
    verify_and_remove(path, appends * append_size);
  };
  return appends * rate_of(length, batch);
}

}  // namespace

Match read_a_file() { return {on_a_loop(read_pieces), {in_go("read", 0.9)}}; }

Match write_a_file() { return {on_a_loop(write_pieces), {in_go("write", 0.9)}}; }

Match append_to_a_file() { return {on_a_loop(append_lines), {in_go("append", 0.9)}}; }

}  // namespace bench::micro
