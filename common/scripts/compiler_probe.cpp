// For compiler.sh and doctor.sh: succeeds if the compiler gets ordinary C++20 coroutines right.
// g++ 12 compiles this file without a word, and gets both of its coroutines wrong.

#include <coroutine>
#include <cstdio>

// The language as g++ 12 knows it, which clang does from version 16.
static_assert(__cpp_aggregate_paren_init >= 201902, "the compiler knows too little of C++20");

/// A coroutine that runs to its end at once.
struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

/// Awaiting it gives 1.
struct One : std::suspend_never {
  int await_resume() const noexcept { return 1; }
};

int alive = 0;

struct Counted {
  Counted() { ++alive; }
  Counted(const Counted& /*other*/) { ++alive; }
  ~Counted() { --alive; }
};

struct Options {
  Counted member;
};

template <typename Argument>
One take(Argument /*argument*/) {
  return {};
}

Task await_with_temporaries() {
  const Counted local;
  co_await take([local] {});
  co_await take(Options{.member = local});
}

Task await_in_a_condition(bool* reached) {
  if (co_await One{} == 1) *reached = true;
}

int fail(const char* fault) {
  std::fprintf(stderr, "error: this compiler %s\n", fault);
  return 1;
}

int main() {
  await_with_temporaries();
  if (alive != 0) return fail("destroys a temporary in a co_await expression twice");
  bool reached = false;
  await_in_a_condition(&reached);
  if (!reached) return fail("miscompiles co_await in a condition");
}
