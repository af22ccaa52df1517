// All that the loop needs from the kernel: which of these descriptors are ready?
#pragma once

#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fibloop {

struct Interest {
  bool read = false;
  bool write = false;
  bool error = false;  ///< An error or a hang-up. A backend that cannot tell never reports it.

  bool any() const { return read || write || error; }
};

struct Readiness {
  int descriptor = -1;
  Interest ready{};  ///< An error or a hang-up counts as all three, so that the next call finds it.
};

/// Level-triggered: a descriptor is reported for as long as it stays ready. There is no timeout,
/// because the loop's alarm clock is a descriptor too.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Returns false for a descriptor that cannot be watched because it is always ready, such as a
  /// file on disk. Throws std::system_error for a bad one, but never when interest only shrinks.
  virtual bool update(int descriptor, Interest before, Interest after) = 0;

  /// Appends what is ready. With `sleep`, first waits until something is, or a signal arrives.
  virtual void poll(bool sleep, std::vector<Readiness>& ready) = 0;

  /// In the child of a fork: stops sharing its list of descriptors with the parent. It may forget
  /// the list, since the loop then removes each descriptor and adds it again.
  virtual void reopen() {}

  /// Only descriptors below this number can be watched.
  virtual int ceiling() const { return std::numeric_limits<int>::max(); }
};

/// The backends in this build, the best first.
std::vector<std::string> backend_names();

/// Takes one of `backend_names` or "auto". Throws std::invalid_argument for any other name.
std::unique_ptr<Backend> make_backend(std::string_view name);

namespace detail {
std::unique_ptr<Backend> make_epoll_backend();
std::unique_ptr<Backend> make_select_backend();
std::unique_ptr<Backend> make_libuv_backend();
}  // namespace detail

}  // namespace fibloop
