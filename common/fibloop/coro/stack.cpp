#include <fibloop/coro/stack.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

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

[[gnu::cold, gnu::noinline]] void unmap_stack(Mapping stack) {
  ::munmap(stack.bottom - guard_size(), guard_size() + stack.size);
}

/// Makes a guard page in the way of Linux 6.13, and returns whether that worked. qemu-user answers
/// success to advice that it ignores, so we check once that such a page really cannot be read.
bool mark_as_guard(void* page) {
  constexpr int madv_populate_read = 22;
  constexpr int madv_guard_install = 102;
  if (::madvise(page, guard_size(), madv_guard_install) < 0) return false;
  static const bool marks_are_real =
      ::madvise(page, guard_size(), madv_populate_read) < 0 && errno == EFAULT;
  return marks_are_real;
}

[[gnu::cold, gnu::noinline]] std::byte* map_stack(std::size_t size) {
  void* const guard = ::mmap(nullptr, guard_size() + size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (guard == MAP_FAILED) os::throw_errno("map a fiber's stack");
  std::byte* const bottom = static_cast<std::byte*>(guard) + guard_size();

  // mprotect splits the mapping in two, and a process may have only about 65,000 mappings.
  // A mark does not split it.
  if (!mark_as_guard(guard) && ::mprotect(guard, guard_size(), PROT_NONE) < 0) {
    const int error = errno;
    unmap_stack({bottom, size});
    throw std::system_error(error, std::generic_category(),
                            "guard a fiber's stack (see vm.max_map_count)");
  }
  return bottom;
}

constexpr std::size_t usual_spares = 128;

struct SpareStacks {
  std::vector<Mapping> stacks;  // The most recently used last.
  std::size_t limit = usual_spares;
  std::size_t unneeded = 0;  // The fewest that there have been since `mark_spares`.

  bool keep(Mapping stack) try {
    if (stacks.size() >= limit) return false;
    stacks.push_back(stack);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  /// Unmaps the oldest.
  void unmap(std::size_t count) {
    std::for_each_n(stacks.begin(), count, unmap_stack);
    stacks.erase(stacks.begin(), stacks.begin() + static_cast<std::ptrdiff_t>(count));
    unneeded -= std::min(unneeded, count);
  }
  std::size_t extra() const { return stacks.size() - std::min(stacks.size(), usual_spares); }
};

/// Null until it is needed, and once the thread is ending: a fiber then unmaps its own stack.
constinit thread_local SpareStacks* spares = nullptr;

void set_up_spares() {
  thread_local struct Owner : SpareStacks {
    Owner() { spares = this; }
    ~Owner() {
      unmap(stacks.size());
      spares = nullptr;
    }
  } owner;
}

std::byte* take_stack(std::size_t size) {
  for (std::size_t end = spares != nullptr ? spares->stacks.size() : 0; end > 0; --end) {
    std::vector<Mapping>& stacks = spares->stacks;
    if (stacks[end - 1].size != size) {
      if (stacks.size() - end == usual_spares) break;  // Mapping is quicker than a long search.
      continue;
    }
    std::byte* const bottom = std::exchange(stacks[end - 1], stacks.back()).bottom;
    stacks.pop_back();
    spares->unneeded = std::min(spares->unneeded, stacks.size());
    return bottom;
  }
  set_up_spares();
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
  if (spares == nullptr || !spares->keep({bottom_, size_})) unmap_stack({bottom_, size_});
}

void Stack::keep_all_spares(bool keep) {
  if (keep) set_up_spares();
  if (spares == nullptr) return;
  spares->limit = keep ? spares->stacks.max_size() : usual_spares;
  if (!keep) spares->unmap(spares->extra());
}

bool Stack::has_extra_spares() { return spares != nullptr && spares->extra() > 0; }

void Stack::mark_spares() { spares->unneeded = spares->stacks.size(); }

bool Stack::trim_spares() {
  constexpr std::size_t most_at_once = 128;  // Under a millisecond's work.
  const std::size_t count = std::min({spares->unneeded, spares->extra(), most_at_once});
  spares->unmap(count);
  return count == most_at_once;
}

bool Stack::guard_contains(const void* address) const {
  return address >= bottom_ - guard_size() && address < bottom_;
}

}  // namespace fibloop
