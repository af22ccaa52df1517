#include <fibloop/work/files.hpp>

#include <fibloop/work/detail/blocking_files.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop {
namespace {

/// Made at a loop's first file operation, and destroyed when that loop ends.
class FilePools final : private detail::Resource {
 public:
  static FilePools& of_this_loop() {
    if (instance == nullptr) instance = new FilePools;
    return *instance;
  }

  ThreadPool readers{{.workers = 4}};
  ThreadPool writer{{.workers = 1}};  // So that the last write to a path is the one that stays.

 private:
  // Being newer than its pools, it hears of the end before they would cancel the queued writes.
  FilePools() { detail::Scheduler::add(*this); }

  void stop_threads() override {
    writer.block_until_idle();
    delete std::exchange(instance, nullptr);
  }
  void send_output() override { writer.block_until_idle(); }

  static inline constinit thread_local FilePools* instance = nullptr;
};

/// A write's job. No handler runs once the loop is ending, so then it reports a failure itself.
class FileWrite {
 public:
  FileWrite(std::filesystem::path path, std::string bytes, std::shared_ptr<bool> written)
      : path_(std::move(path)), bytes_(std::move(bytes)), written_(std::move(written)) {}
  FileWrite(FileWrite&&) = default;
  ~FileWrite() {
    if (error_ && Loop::current().closing()) report_unobserved(error_);
  }

  void operator()(const std::stop_token& stop) try {
    detail::write_blocking(path_, bytes_, stop);
    *written_ = true;
  } catch (...) {
    error_ = std::current_exception();
    throw;
  }

 private:
  std::filesystem::path path_;
  std::string bytes_;
  std::shared_ptr<bool> written_;
  std::exception_ptr error_;
};

}  // namespace

Promise<std::string> read_file(std::filesystem::path path, std::size_t max_size) {
  return FilePools::of_this_loop().readers.submit(
      [path = std::move(path), max_size](const std::stop_token& stop) {
        return detail::read_blocking(path, max_size, stop);
      });
}

Promise<> write_file(std::filesystem::path path, std::string bytes) {
  const auto written = std::make_shared<bool>(false);
  return FilePools::of_this_loop()
      .writer.submit(FileWrite(std::move(path), std::move(bytes), written))
      .on_settled([written](Outcome<void> outcome) {
        if (!*written) outcome.take();  // A cancellation that came too late does not count.
      });
}

}  // namespace fibloop
