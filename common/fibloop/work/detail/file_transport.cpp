#include <fibloop/work/detail/file_transport.hpp>

#include <sys/eventfd.h>

#include <mutex>

#include <fibloop/os/error.hpp>
#include <fibloop/work/detail/file_pools.hpp>

namespace fibloop::detail {
namespace {

/// The most that one job reads or writes. Handing it to a thread and back takes longer than
/// writing 64 KiB does.
constexpr std::uint32_t job_size = 512 * 1024;

/// An open file on which a pool does one job at a time. While it does, the file "would block".
class PooledFile : public std::enable_shared_from_this<PooledFile> {
 public:
  PooledFile(os::Descriptor opened, os::Direction direction, std::string what)
      : file(std::move(opened)),
        operation(std::move(what)),
        direction_(direction),
        readiness_(os::checked(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), operation)) {
    set_busy(false);
  }

  /// What the loop watches in place of the file, which would always be ready.
  int readiness() const { return readiness_.number(); }

  bool busy() const {
    const std::lock_guard lock(mutex_);
    return busy_;
  }

  /// Throws what the last job threw. Not while it is busy.
  void check() const {
    if (error_) std::rethrow_exception(error_);
  }

  void start(void (*job)(PooledFile&)) {
    const auto run = [self = shared_from_this(), job] {
      self->error_ = outcome_of([&] { job(*self); }).error;
      self->set_busy(false);
    };
    // The pools have stopped by then, and blocking delays nobody.
    if (Loop::existing() == nullptr || Loop::current().closing()) return run();
    set_busy(true);
    const Promise<> queued = FilePools::of_this_loop().pieces.submit(run);
    if (!queued.pending()) run();  // No thread could be started.
  }

  // These belong to the job while there is one.
  os::Descriptor file;
  std::string bytes;
  const std::string operation;

 private:
  // An eventfd is only readable when its counter is full, and only writable when that is empty.
  void set_busy(bool busy) {
    const std::lock_guard lock(mutex_);
    busy_ = busy;
    eventfd_t full = std::numeric_limits<eventfd_t>::max() - 1;
    if (direction_ == (busy ? os::Direction::write : os::Direction::read)) {
      ::eventfd_write(readiness(), full);
    } else {
      ::eventfd_read(readiness(), &full);
    }
  }

  os::Direction direction_;
  os::Descriptor readiness_;
  mutable std::mutex mutex_;
  bool busy_ = false;
  std::exception_ptr error_;
};

/// Reads what the kernel has in memory at once, and leaves the rest to the pool.
class FileReader final : public Transport {
 public:
  explicit FileReader(std::shared_ptr<PooledFile> pooled) : pooled_(std::move(pooled)) {}

  int number() const override { return pooled_->readiness(); }
  bool goes(os::Direction direction) const override { return direction == os::Direction::read; }
  std::size_t try_write(std::string_view /*bytes*/) override {
    throw std::logic_error("cannot write a file that was opened for reading");
  }

  std::optional<std::size_t> try_read(std::span<char> buffer) override {
    if (pooled_->busy()) return std::nullopt;
    pooled_->check();
    if (has_piece_) return take_from_piece(buffer);
    const std::size_t count = read_cached(pooled_->file, buffer, current_offset);
    if (count > 0) return count;

    has_piece_ = true;
    taken_ = 0;
    pooled_->start([](PooledFile& pooled) {
      pooled.bytes = read_from_disk(pooled.file, job_size, current_offset, pooled.operation);
    });
    return std::nullopt;
  }

 private:
  /// An empty piece is the end of the file.
  std::size_t take_from_piece(std::span<char> buffer) {
    const std::size_t count = pooled_->bytes.copy(buffer.data(), buffer.size(), taken_);
    taken_ += count;
    has_piece_ = taken_ < pooled_->bytes.size();
    return count;
  }

  std::shared_ptr<PooledFile> pooled_;
  bool has_piece_ = false;  // A job has read `bytes`, or is doing so.
  std::size_t taken_ = 0;
};

/// Gives a copy of the bytes to the pool, and says that it would block. The stream offers the same
/// bytes again when the job is over, and only then do they count as taken. So a stream that has
/// nothing queued has written everything, and a full disk fails the very write that met it.
class FileWriter final : public Transport {
 public:
  explicit FileWriter(std::shared_ptr<PooledFile> pooled) : pooled_(std::move(pooled)) {}
  ~FileWriter() override {
    if (!pooled_->busy() && pooled_->file) pooled_->start(close);
  }

  int number() const override { return pooled_->readiness(); }
  bool goes(os::Direction direction) const override { return direction == os::Direction::write; }
  std::uint32_t best_write() const override { return job_size; }
  std::optional<std::size_t> try_read(std::span<char> /*buffer*/) override {
    throw std::logic_error("cannot read a file that was opened for writing");
  }

  std::size_t try_write(std::string_view bytes) override {
    if (pooled_->busy()) return 0;
    pooled_->check();
    const std::size_t written = std::exchange(offered_, 0);
    bytes.remove_prefix(written);
    if (bytes.empty()) return written;

    pooled_->bytes = bytes.substr(0, job_size);
    offered_ = pooled_->bytes.size();
    pooled_->start(
        [](PooledFile& pooled) { write_to_disk(pooled.file, pooled.bytes, pooled.operation); });
    return written;
  }

  bool try_finish_writing() override {
    if (pooled_->busy()) return false;
    if (!pooled_->file) return true;
    pooled_->start(close);
    return false;
  }

 private:
  // Closing can block too: ext4, for one, starts to write out a file that was emptied and refilled.
  static void close(PooledFile& pooled) { pooled.file = {}; }

  std::shared_ptr<PooledFile> pooled_;
  std::size_t offered_ = 0;  // Given to a job, and not counted yet.
};

}  // namespace

Connection file_transport(os::Descriptor file, os::Direction direction,
                          const std::filesystem::path& path) {
  const bool reads = direction == os::Direction::read;
  const auto pooled = std::make_shared<PooledFile>(std::move(file), direction,
                                                   (reads ? "read " : "write ") + path.native());
  if (reads) return std::make_unique<FileReader>(pooled);
  return std::make_unique<FileWriter>(pooled);
}

}  // namespace fibloop::detail
