#include <fibloop/coro/context.hpp>

#include <cxxabi.h>

#include <utility>

namespace fibloop {

using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;

void Context::enter() {
  if (!stack_) {
    stack_.emplace();
    other_side_ = make_fcontext(stack_->top(), Stack::size, run_body);
    inside_ = {stack_->bottom(), Stack::size};
  }

  swap_exception_state();
  sanitizers::before_switch(outside_, inside_, false);
  other_side_ = jump_fcontext(other_side_, this).fctx;
  sanitizers::after_switch(inside_, outside_);
  swap_exception_state();

  if (finished_) {
    sanitizers::forget_fiber(inside_);
    stack_.reset();
  }
}

void Context::leave() {
  sanitizers::before_switch(inside_, outside_, finished_);
  other_side_ = jump_fcontext(other_side_, nullptr).fctx;
  sanitizers::after_switch(outside_, inside_);
}

void Context::run_body(boost::context::detail::transfer_t transfer) noexcept {
  Context& self = *static_cast<Context*>(transfer.data);
  sanitizers::after_switch(self.outside_, self.inside_);
  self.other_side_ = transfer.fctx;
  self.body_(self.argument_);
  self.finished_ = true;
  self.leave();  // For good: there is no caller on this stack to return to.
}

// Without this, two fibers that pause inside `catch` blocks would free each other's exceptions.
void Context::swap_exception_state() {
  static constinit thread_local ExceptionState* current = nullptr;
  if (current == nullptr) current = reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  std::swap(*current, exceptions_);
}

}  // namespace fibloop
