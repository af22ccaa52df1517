// libuv as a backend: its poll handles report readiness, and nothing else of it is used.

#include <fcntl.h>
#include <uv.h>

#include <system_error>
#include <unordered_map>

#include <fibloop/loop/backend.hpp>

namespace fibloop {
namespace {

void check_uv(int result, const char* operation) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), operation);
}

class LibuvBackend final : public Backend {
 public:
  LibuvBackend() {
    check_uv(uv_loop_init(&loop_), "start libuv");
    loop_.data = this;
  }

  ~LibuvBackend() override {
    watches_.clear();
    uv_run(&loop_, UV_RUN_NOWAIT);  // Runs the close callbacks.
    uv_loop_close(&loop_);
  }

  bool update(int descriptor, Interest before, Interest after) override {
    if (!after.any()) {
      watches_.erase(descriptor);
      return true;
    }
    if (!before.any()) {
      auto watch = std::make_unique<Watch>();
      // libuv makes the descriptor non-blocking, which would reach all who share, say, a terminal.
      const int flags = ::fcntl(descriptor, F_GETFL);
      const int result = uv_poll_init(&loop_, watch.get(), descriptor);
      ::fcntl(descriptor, F_SETFL, flags);
      if (result == UV_EPERM) return false;
      check_uv(result, "watch a descriptor");
      watch->descriptor = descriptor;
      watches_[descriptor].reset(watch.release());
    }
    Watch& watch = *watches_.at(descriptor);
    watch.events = (after.read ? UV_READABLE : 0) | (after.write ? UV_WRITABLE : 0);
    // libuv reports errors only along with some event. Urgent data is one that hardly ever comes.
    if (after.error) watch.events |= UV_PRIORITIZED;
    uv_poll_start(&watch, watch.events, report);
    return true;
  }

  void poll(bool sleep, std::vector<Readiness>& ready) override {
    ready_ = &ready;
    uv_run(&loop_, sleep ? UV_RUN_ONCE : UV_RUN_NOWAIT);
  }

  void reopen() override { uv_loop_fork(&loop_); }

 private:
  struct Watch : uv_poll_t {
    int descriptor = -1;
    int events = 0;
  };

  /// libuv lets go of a handle only in its next run, and then calls back.
  struct Close {
    void operator()(Watch* watch) const {
      watch->data = watch;
      uv_close(reinterpret_cast<uv_handle_t*>(watch),
               [](uv_handle_t* closed) { delete static_cast<Watch*>(closed->data); });
    }
  };

  static void report(uv_poll_t* handle, int status, int events) {
    auto& watch = *static_cast<Watch*>(handle);
    auto& self = *static_cast<LibuvBackend*>(handle->loop->data);
    if (status < 0) {  // libuv stops watching at an error; our contract is to keep reporting it.
      events = watch.events;
      uv_poll_start(handle, events, report);
    }
    self.ready_->push_back({watch.descriptor,
                            {.read = (events & UV_READABLE) != 0,
                             .write = (events & UV_WRITABLE) != 0,
                             .error = (events & UV_PRIORITIZED) != 0}});
  }

  uv_loop_t loop_{};
  std::unordered_map<int, std::unique_ptr<Watch, Close>> watches_;
  std::vector<Readiness>* ready_ = nullptr;
};

}  // namespace

std::unique_ptr<Backend> detail::make_libuv_backend() { return std::make_unique<LibuvBackend>(); }

}  // namespace fibloop
