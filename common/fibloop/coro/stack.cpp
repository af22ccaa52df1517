#include <fibloop/coro/stack.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include <fibloop/coro/overflow.hpp>
#include <fibloop/coro/sanitizers.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

std::size_t guard_size() { return static_cast<std::size_t>(::getpagesize()); }

struct Mapping {
  std::byte* bottom = nullptr;
  std::size_t size = 0;  // Without the guard page.
};

void unmap_stack(Mapping stack) {
  ::munmap(stack.bottom - guard_size(), guard_size() + stack.size);
}

std::byte* map_stack(std::size_t size) {
  void* const guard = ::mmap(nullptr, guard_size() + size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (guard == MAP_FAILED) os::throw_errno("map a fiber's stack");
  std::byte* const bottom = static_cast<std::byte*>(guard) + guard_size();

  // mprotect splits the mapping in two, and a process may have only about 65,000 mappings.
  // Linux 6.13 can mark a guard page without splitting.
  constexpr int madv_guard_install = 102;
  if (::madvise(guard, guard_size(), madv_guard_install) < 0 &&
      ::mprotect(guard, guard_size(), PROT_NONE) < 0) {
    const int error = errno;
    unmap_stack({bottom, size});
    throw std::system_error(error, std::generic_category(),
                            "guard a fiber's stack (see vm.max_map_count)");
  }
  return bottom;
}

struct SpareStacks {
  std::array<Mapping, 128> stacks{};
  std::size_t count = 0;
  std::size_t capacity = stacks.size();
};
constinit thread_local SpareStacks spares;

/// Empties the spares when its thread ends. A fiber that outlives it unmaps its own stack.
struct SpareStacksOwner {
  ~SpareStacksOwner() {
    while (spares.count > 0) unmap_stack(spares.stacks[--spares.count]);
    spares.capacity = 0;
  }
};

std::byte* take_stack(std::size_t size) {
  for (std::size_t end = spares.count; end > 0; --end) {
    Mapping& spare = spares.stacks[end - 1];
    if (spare.size == size) return std::exchange(spare, spares.stacks[--spares.count]).bottom;
  }
  thread_local const SpareStacksOwner owner;
  detail::explain_stack_overflows();
  return map_stack(size);
}

std::size_t rounded_stack_size(std::size_t size) {
  constexpr std::size_t beyond_any_memory = std::size_t{1} << 62;
  size = std::clamp(size, Stack::least_size, beyond_any_memory);
  return (size + Stack::least_size - 1) / Stack::least_size * Stack::least_size;
}

}  // namespace

Stack::Stack(std::size_t size) : size_(rounded_stack_size(size)), bottom_(take_stack(size_)) {}

Stack::~Stack() {
  if (bottom_ == nullptr) return;
  sanitizers::forget_frames(bottom_, size_);
  if (spares.count < spares.capacity) {
    spares.stacks[spares.count++] = {bottom_, size_};
  } else {
    unmap_stack({bottom_, size_});
  }
}

bool Stack::guard_contains(const void* address) const {
  return address >= bottom_ - guard_size() && address < bottom_;
}

}  // namespace fibloop
