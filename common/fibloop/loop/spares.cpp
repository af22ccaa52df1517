// How a loop gives memory back. It keeps finished fibers' stacks and small freed blocks, since a
// burst of work is likely to come again. Once it finds time to sleep, it plans to let go of them.

#include <malloc.h>

#include <fibloop/coro/stack.hpp>
#include <fibloop/loop/loop.hpp>
#include <fibloop/util/block_cache.hpp>

namespace fibloop {

using detail::BlockCache;

constexpr std::chrono::seconds time_to_keep_spares{1};

void Loop::plan_to_trim_spares() {
  if (!Stack::has_extra_spares() && !BlockCache::has_extra_blocks()) return;
  if (trimmer_.active() || &clock_ != &real_clock_) return;  // A virtual clock would jump.
  Stack::mark_spares();
  trim_after(time_to_keep_spares, [this] { trim_spares(); });
}

void Loop::trim_spares() {
  // The stacks that went unused go a few at a time, so that no client waits long.
  if (Stack::trim_spares()) return trim_after(Duration::zero(), [this] { trim_spares(); });
  if (!BlockCache::has_extra_blocks()) return;
  BlockCache::clear();

  // malloc keeps freed pages that lie below a block in use, unless it is asked for them. That walks
  // the whole heap, so we ask only if the cache does not fill again, which means that we are idle.
  trim_after(time_to_keep_spares, [] {
    if (!BlockCache::has_extra_blocks()) ::malloc_trim(0);
  });
}

void Loop::trim_after(Duration delay, Callback step) {
  trimmer_ = after(delay, std::move(step));
  trimmer_.set_background();
}

}  // namespace fibloop
