// AddressSanitizer and ThreadSanitizer must be told when a thread changes stacks. In an ordinary
// build, everything here compiles to nothing.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#define FIBLOOP_HAS_FEATURE(feature) __has_feature(feature)
#else
#define FIBLOOP_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || FIBLOOP_HAS_FEATURE(address_sanitizer)
#define FIBLOOP_ASAN
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__) || FIBLOOP_HAS_FEATURE(thread_sanitizer)
#define FIBLOOP_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace fibloop::sanitizers {

/// What the sanitizers know about one side of a switch. Its layout is the same in every build.
struct Side {
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
  void* handle = nullptr;  // ASan's fake stack, or TSan's fiber.
};

#if defined(FIBLOOP_ASAN)

[[gnu::always_inline]] inline void before_switch(Side& from, Side& to, bool for_good) {
  __sanitizer_start_switch_fiber(for_good ? nullptr : &from.handle, to.stack_bottom, to.stack_size);
}
[[gnu::always_inline]] inline void after_switch(Side& from, Side& to) {
  __sanitizer_finish_switch_fiber(to.handle, &from.stack_bottom, &from.stack_size);
}
inline void forget_frames(void* bottom, std::size_t size) {
  __asan_unpoison_memory_region(bottom, size);
}
inline void forget_fiber(Side& /*fiber*/) {}

#elif defined(FIBLOOP_TSAN)

[[gnu::always_inline]] inline void before_switch(Side& from, Side& to, bool /*for_good*/) {
  from.handle = __tsan_get_current_fiber();
  if (to.handle == nullptr) to.handle = __tsan_create_fiber(0);
  __tsan_switch_to_fiber(to.handle, 0);
}
inline void after_switch(Side& /*from*/, Side& /*to*/) {}
inline void forget_frames(void* /*bottom*/, std::size_t /*size*/) {}
inline void forget_fiber(Side& fiber) { __tsan_destroy_fiber(fiber.handle); }

#else

inline void before_switch(Side& /*from*/, Side& /*to*/, bool /*for_good*/) {}
inline void after_switch(Side& /*from*/, Side& /*to*/) {}
inline void forget_frames(void* /*bottom*/, std::size_t /*size*/) {}
inline void forget_fiber(Side& /*fiber*/) {}

#endif

}  // namespace fibloop::sanitizers
