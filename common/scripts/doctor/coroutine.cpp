// For doctor.sh: succeeds if a C++20 coroutine runs.

#include <coroutine>

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
};

Task set(bool* flag) {
  *flag = true;
  co_return;
}

int main() {
  bool ran = false;
  set(&ran);
  return ran ? 0 : 1;
}
