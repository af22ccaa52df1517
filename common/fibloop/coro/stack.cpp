#include <fibloop/coro/stack.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include <fibloop/coro/sanitizers.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

std::size_t guard_size() { return static_cast<std::size_t>(::getpagesize()); }

void unmap_stack(std::byte* bottom) { ::munmap(bottom - guard_size(), guard_size() + Stack::size); }

std::byte* map_stack() {
  void* const guard = ::mmap(nullptr, guard_size() + Stack::size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (guard == MAP_FAILED) os::throw_errno("map a fiber's stack");
  std::byte* const bottom = static_cast<std::byte*>(guard) + guard_size();

  // mprotect splits the mapping in two, and a process may have only about 65,000 mappings.
  // Linux 6.13 can mark a guard page without splitting.
  constexpr int madv_guard_install = 102;
  if (::madvise(guard, guard_size(), madv_guard_install) < 0 &&
      ::mprotect(guard, guard_size(), PROT_NONE) < 0) {
    const int error = errno;
    unmap_stack(bottom);
    throw std::system_error(error, std::generic_category(),
                            "guard a fiber's stack (see vm.max_map_count)");
  }
  return bottom;
}

struct SpareStacks {
  std::array<std::byte*, 128> bottoms{};
  std::size_t count = 0;
  std::size_t capacity = bottoms.size();
};
constinit thread_local SpareStacks spares;

/// Empties the spares when its thread ends. A fiber that outlives it unmaps its own stack.
struct SpareStacksOwner {
  ~SpareStacksOwner() {
    while (spares.count > 0) unmap_stack(spares.bottoms[--spares.count]);
    spares.capacity = 0;
  }
};

std::byte* take_stack() {
  if (spares.count > 0) return spares.bottoms[--spares.count];
  thread_local const SpareStacksOwner owner;
  return map_stack();
}

}  // namespace

Stack::Stack() : bottom_(take_stack()) {}

void Stack::Recycle::operator()(std::byte* bottom) const {
  sanitizers::forget_frames(bottom, size);
  if (spares.count < spares.capacity) {
    spares.bottoms[spares.count++] = bottom;
  } else {
    unmap_stack(bottom);
  }
}

}  // namespace fibloop
