// AddressSanitizer and ThreadSanitizer must be told when a thread changes stacks. Their functions
// are weak symbols here, null unless a sanitizer is linked in, so one build of this library serves
// programs with and without them.
#pragma once

#include <cstddef>

// NOLINTBEGIN(readability-*)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __lsan_register_root_region(const void*, std::size_t);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned);
[[gnu::weak]] void __tsan_switch_to_fiber(void*, unsigned);
[[gnu::weak]] void __tsan_destroy_fiber(void*);
}
// NOLINTEND(readability-*)

namespace fibloop::sanitizers {

inline bool checks_addresses() { return __asan_unpoison_memory_region != nullptr; }

/// What the sanitizers know about one side of a switch.
struct Side {
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
  void* handle = nullptr;  // ASan's fake stack, or TSan's fiber.
};

// TSan counts calls and returns for each fiber, so this must be part of the function that switches.
[[gnu::always_inline]] inline void before_switch(Side& from, Side& to, bool for_good) {
  if (__sanitizer_start_switch_fiber != nullptr) [[unlikely]] {
    __sanitizer_start_switch_fiber(for_good ? nullptr : &from.handle, to.stack_bottom,
                                   to.stack_size);
  } else if (__tsan_switch_to_fiber != nullptr) [[unlikely]] {
    from.handle = __tsan_get_current_fiber();
    if (to.handle == nullptr) to.handle = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(to.handle, 0);
  }
}

[[gnu::always_inline]] inline void after_switch(Side& from, Side& to) {
  if (__sanitizer_finish_switch_fiber == nullptr) [[likely]]
    return;
  __sanitizer_finish_switch_fiber(to.handle, &from.stack_bottom, &from.stack_size);
}

inline void forget_frames(void* bottom, std::size_t size) {
  if (checks_addresses()) __asan_unpoison_memory_region(bottom, size);
}

/// For the stack of a fiber that will never finish: what it points to is not to count as a leak.
inline void keep_frames(const void* bottom, std::size_t size) {
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(bottom, size);
}

inline void forget_fiber(Side& fiber) {
  if (__tsan_destroy_fiber != nullptr) __tsan_destroy_fiber(fiber.handle);
}

}  // namespace fibloop::sanitizers
