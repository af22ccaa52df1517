// Refuses to let g++ 12 compile a coroutine. Without a warning, it destroys a lambda or an
// aggregate twice if that is a temporary in a `co_await` or `co_yield` expression, and it
// miscompiles `co_await` in a condition. Code that only includes this library is not affected.
#pragma once

namespace fibloop::detail {

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13 && !defined(FIBLOOP_ACCEPT_GCC12)
template <typename Coroutine>
constexpr bool may_compile = false;
#else
template <typename Coroutine>
constexpr bool may_compile = true;
#endif

// All coroutines share one instance of this, so a file gets one error however many it has.
template <bool Allowed>
struct CompilerCheck {
  static_assert(Allowed,
                "g++ 12 miscompiles ordinary coroutines and generators. Use g++ 13 or later, or "
                "clang (on Debian 12: apt-get install clang-19, and CXX=clang++-19 with a new "
                "build folder). To accept the risk, define FIBLOOP_ACCEPT_GCC12.");
};

/// For a promise type's get_return_object, which is compiled only where a coroutine is defined.
template <typename Coroutine>
void require_sound_compiler() {
  [[maybe_unused]] const CompilerCheck<may_compile<Coroutine>> check;
}

}  // namespace fibloop::detail
