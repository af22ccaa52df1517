// The threads that do one loop's work on files. Each starts when it is first needed.
#pragma once

#include <limits>
#include <map>

#include <fibloop/work/detail/blocking_files.hpp>
#include <fibloop/work/thread_pool.hpp>

namespace fibloop::detail {

/// Made at a loop's first file operation. When that loop ends, it finishes the writes, cancels the
/// rest, and is destroyed.
class FilePools final : private Resource {
 public:
  /// Where the writes to one pipe wait, in order, and without holding up any others.
  struct Lane {
    ThreadPool thread{{.workers = 1}};
    std::shared_ptr<Patience> patience = std::make_shared<Patience>();  // Each job has a share.
  };

  static FilePools& of_this_loop();

  Lane& lane_for(FileId pipe);

  ThreadPool readers{{.workers = 4}};
  /// One thread, so that the last write to a path is the one that stays.
  ThreadPool writer{{.workers = 1}};
  /// For streamed and served files. A stream or a request has one job at a time, which is the
  /// bound.
  ThreadPool pieces{{.workers = 4, .max_queued = std::numeric_limits<std::size_t>::max()}};
  /// For opening and reading pipes.
  ThreadPool waiters{{.workers = 256}};

 private:
  FilePools() { go_before_the_pools(); }

  void go_before_the_pools();
  void finish_writes();
  void stop_threads() override;
  void send_output() override { finish_writes(); }

  std::map<FileId, Lane> lanes_;

  static inline constinit thread_local FilePools* instance = nullptr;
};

}  // namespace fibloop::detail
