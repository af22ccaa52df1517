#include <fibloop/work/files.hpp>

#include <fibloop/work/detail/blocking_files.hpp>
#include <fibloop/work/detail/file_pools.hpp>
#include <fibloop/work/detail/file_transport.hpp>

namespace fibloop {

using detail::FilePools;

/// A write goes to the writer's thread. If that finds a pipe at the path, the write goes on to the
/// pipe's lane. A chain of promises could not do that: no handler runs once the loop is ending,
/// and writes are finished even then.
class detail::FileWrite final : public PoolJob, public std::enable_shared_from_this<FileWrite> {
 public:
  FileWrite(std::filesystem::path path, std::string bytes, FileMode mode)
      : path_(std::move(path)), bytes_(std::move(bytes)), mode_(mode) {}

  Promise<> start() {
    queue_in(FilePools::of_this_loop().writer);
    return result_.promise();
  }

 private:
  void queue_in(ThreadPool& pool) {
    result_.on_cancel_request([&pool, this] { pool.cancel(id); });
    pool.enqueue(shared_from_this());
  }

  void run() override {
    const bool in_lane = patience_ != nullptr;
    pipe_ = in_lane ? std::nullopt : find_pipe(path_);
    if (pipe_) return;
    const WaitLimits limits{stop_.get_token(), patience_.get()};
    error_ = outcome_of([&] { write_blocking(path_, bytes_, mode_, limits); }).error;
  }

  void settle() override {
    if (error_) return reject(error_);
    if (!pipe_) return finish({Value<void>()});
    if (stop_.stop_requested()) return reject(cancellation());
    FilePools::Lane& lane = FilePools::of_this_loop().lane_for(*pipe_);
    patience_ = lane.patience;
    queue_in(lane.thread);
  }

  void reject(const std::exception_ptr& error) override {
    if (!Loop::current().closing()) return finish({.error = error});
    report_unobserved(error);  // Whoever waits for the promise will never resume.
    finish({.error = cancellation()});
  }

  void finish(Outcome<void> outcome) {
    under_way_ = {};
    result_.settle(std::move(outcome));
  }

  void request_stop() override { stop_.request_stop(); }

  std::filesystem::path path_;
  std::string bytes_;
  FileMode mode_;
  std::stop_source stop_;
  std::shared_ptr<Patience> patience_;  // The lane's, once it is in one.
  std::optional<FileId> pipe_;          // Set if it has to go on to a lane.
  std::exception_ptr error_;
  Deferred<> result_{{"a write to a file"}};
  Handle under_way_ = Loop::current().hold_clock();
};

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
  return std::make_shared<detail::FileWrite>(std::move(path), std::move(bytes), FileMode::write)
      ->start();
}

Promise<> append_file(std::filesystem::path path, std::string bytes) {
  return std::make_shared<detail::FileWrite>(std::move(path), std::move(bytes), FileMode::append)
      ->start();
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
