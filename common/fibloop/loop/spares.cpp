// How a loop gives memory back. It keeps finished fibers' stacks and small freed blocks, since a
// burst of work is likely to come again. Once it finds time to sleep, it plans to let go of them.

#include <malloc.h>

#include <ctime>

#include <fibloop/coro/stack.hpp>
#include <fibloop/loop/loop.hpp>
#include <fibloop/util/block_cache.hpp>

namespace fibloop {

using detail::BlockCache;

void Loop::plan_to_trim_spares() {
  if (!Stack::has_extra_spares() && !BlockCache::has_extra_blocks()) return;
  if (trimmer_.active() || &clock_ != &real_clock_) return;  // A virtual clock would jump.
  Stack::mark_spares();
  trim_after(std::chrono::seconds(1), [this, cpu_before = std::clock()] {
    // malloc keeps freed pages that lie below a block in use, unless it is asked for them. That
    // walks the heap of every thread, so we ask only if the whole program has been idle.
    const bool was_idle = std::clock() - cpu_before < CLOCKS_PER_SEC / 50;
    if (was_idle && BlockCache::has_extra_blocks()) {
      BlockCache::clear();
      ::malloc_trim(0);
    }
    trim_stacks();
  });
}

// Those that went unused go a few at a time, so that no client waits long.
void Loop::trim_stacks() {
  if (Stack::trim_spares()) trim_after(Duration::zero(), [this] { trim_stacks(); });
}

void Loop::trim_after(Duration delay, Callback step) {
  trimmer_ = after(delay, std::move(step));
  trimmer_.set_background();
}

}  // namespace fibloop
