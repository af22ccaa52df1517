#include <fibloop/coro/overflow.hpp>

#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>

#include <fibloop/coro/context.hpp>

namespace fibloop::detail {
namespace {

struct sigaction earlier_fault_action;

void print_overflow(const Context& fiber) {
  std::array<char, 1024> text{};  // A signal handler must not allocate.
  const auto written = fmt::format_to_n(
      text.data(), text.size(),
      "stack overflow in {}: it needs more than its {} KiB of stack.\n"
      "Look for a large local variable or deep recursion, or pass a larger stack_size to Fiber, "
      "spawn or Loop.\n",
      fiber.label(), fiber.stack().size() / 1024);
  std::ignore = ::write(STDERR_FILENO, text.data(), written.out - text.data());
}

void handle_fault(int signal, siginfo_t* fault, void* /*registers*/) {
  const Context* const fiber = Context::running();
  if (fiber != nullptr && fiber->stack().guard_contains(fault->si_addr)) print_overflow(*fiber);
  // When we return, the instruction faults again. A signal from `kill` has to be sent again.
  ::sigaction(signal, &earlier_fault_action, nullptr);
  if (fault->si_code <= 0) std::raise(signal);
}

/// The handler cannot run on the stack that is full, so each thread needs a spare one for it.
class SignalStack {
 public:
  SignalStack() {
    stack_t current{};
    ::sigaltstack(nullptr, &current);
    if ((current.ss_flags & SS_DISABLE) == 0) return;  // A sanitizer or the program has set one.
    memory_.reset(new (std::nothrow) Memory);
    if (!memory_) return;  // Then there is none for the fiber either, whose error says more.
    const stack_t ours{.ss_sp = memory_->data(), .ss_flags = 0, .ss_size = memory_->size()};
    ::sigaltstack(&ours, nullptr);
  }
  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (memory_) ::sigaltstack(&none, nullptr);
  }

 private:
  using Memory = std::array<std::byte, std::size_t{64} * 1024>;
  std::unique_ptr<Memory> memory_;
};

}  // namespace

void explain_stack_overflows() {
  thread_local const SignalStack signal_stack;
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action{};
    action.sa_sigaction = handle_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    ::sigaction(SIGSEGV, &action, &earlier_fault_action);
  });
}

}  // namespace fibloop::detail
