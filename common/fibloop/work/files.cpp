#include <fibloop/work/files.hpp>

#include <fibloop/work/detail/blocking_files.hpp>
#include <fibloop/work/detail/file_pools.hpp>
#include <fibloop/work/detail/file_transport.hpp>

namespace fibloop {
namespace {

using detail::FilePools;

struct FileWrite {
  std::filesystem::path path;
  std::string bytes;
  FileMode mode;
};

struct WriteProgress {
  bool written = false;
  std::optional<Promise<>> in_lane;
};

Promise<> submit_write(FileWrite write, FilePools::Lane* lane = nullptr);

/// A write's job, on the writer's thread or in a lane. The writer leaves pipes to their lanes.
///
/// No `then` handler runs once the loop is ending. But a pool destroys each job on the loop's
/// thread, and in order, so the destructor does what has to follow.
class WriteJob {
 public:
  WriteJob(FileWrite write, std::shared_ptr<WriteProgress> progress, FilePools::Lane* lane)
      : write_(std::move(write)),
        progress_(std::move(progress)),
        patience_(lane != nullptr ? lane->patience : nullptr) {}
  WriteJob(WriteJob&&) = default;
  ~WriteJob() {
    if (error_ && Loop::current().closing()) report_unobserved(error_);
    if (pipe_ && !stop_.stop_requested()) {
      FilePools::Lane& lane = FilePools::of_this_loop().lane_for(*pipe_);
      progress_->in_lane = submit_write(std::move(write_), &lane);
    }
  }

  void operator()(const std::stop_token& stop) try {
    stop_ = stop;
    if (!patience_) pipe_ = detail::find_pipe(write_.path);
    if (pipe_) return;
    detail::write_blocking(write_.path, write_.bytes, write_.mode, {stop, patience_.get()});
    progress_->written = true;
  } catch (...) {
    error_ = std::current_exception();
    throw;
  }

 private:
  FileWrite write_;
  std::shared_ptr<WriteProgress> progress_;
  std::shared_ptr<detail::Patience> patience_;  // Null on the writer's thread.
  std::stop_token stop_;
  std::optional<detail::FileId> pipe_;
  std::exception_ptr error_;
};

Promise<> submit_write(FileWrite write, FilePools::Lane* lane) {
  const auto progress = std::make_shared<WriteProgress>();
  ThreadPool& pool = lane != nullptr ? lane->thread : FilePools::of_this_loop().writer;
  return pool.submit(WriteJob(std::move(write), progress, lane))
      .on_settled([progress](Outcome<void> outcome) {
        if (progress->in_lane) return std::move(*progress->in_lane);
        if (progress->written) return resolved();  // A cancellation came too late to count.
        return rejected(outcome.ok() ? cancellation() : outcome.error);
      });
}

}  // namespace

Promise<std::string> read_file(std::filesystem::path path, std::size_t max_size) {
  const auto read = [path, max_size](const std::stop_token& stop) {
    return detail::read_blocking(path, max_size, stop);
  };
  const auto read_unless_pipe = [path = std::move(path), read](const std::stop_token& stop) {
    return detail::find_pipe(path) ? std::nullopt : std::optional(read(stop));
  };
  return FilePools::of_this_loop()
      .readers.submit(read_unless_pipe)
      .then([read](std::optional<std::string> bytes) {
        return bytes ? resolved(std::move(*bytes)) : FilePools::of_this_loop().waiters.submit(read);
      });
}

Promise<> write_file(std::filesystem::path path, std::string bytes) {
  return submit_write({std::move(path), std::move(bytes), FileMode::write});
}

Promise<> append_file(std::filesystem::path path, std::string bytes) {
  return submit_write({std::move(path), std::move(bytes), FileMode::append});
}

Promise<Connection> open_file(std::filesystem::path path, FileMode mode) {
  const auto direction = mode == FileMode::read ? os::Direction::read : os::Direction::write;
  const auto open_pipe = [path, mode](const std::stop_token& stop) {
    return detail::open_blocking(path, mode, {stop});
  };
  // This one takes no stop token: once it has emptied a file, it is too late to be cancelled.
  const auto open_unless_pipe = [path, mode] {
    return detail::find_pipe(path) ? os::Descriptor() : detail::open_blocking(path, mode, {});
  };
  FilePools& pools = FilePools::of_this_loop();
  ThreadPool& pool = mode == FileMode::read ? pools.readers : pools.writer;
  return pool.submit(open_unless_pipe).then([=, path = std::move(path)](os::Descriptor file) {
    if (file) return resolved(detail::file_transport(std::move(file), direction, path));
    return FilePools::of_this_loop().waiters.submit(open_pipe).then(
        [direction](os::Descriptor pipe) { return one_way(std::move(pipe), direction); });
  });
}

}  // namespace fibloop
