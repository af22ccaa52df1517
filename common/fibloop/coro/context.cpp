#include <fibloop/coro/context.hpp>

#include <cxxabi.h>

namespace fibloop {

void Context::prepare() {
  stack_.emplace(stack_size_);
  other_side_ = boost::context::detail::make_fcontext(stack_->top(), stack_->size(), run_body);
  inside_ = {stack_->bottom(), stack_->size()};
  thread_exceptions_ = reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
}

void Context::run_body(boost::context::detail::transfer_t transfer) noexcept {
  Context& self = *static_cast<Context*>(transfer.data);
  sanitizers::after_switch(self.outside_, self.inside_);
  self.other_side_ = transfer.fctx;
  self.body_(self.argument_);
  self.finished_ = true;
  self.leave();  // For good: there is no caller on this stack to return to.
}

}  // namespace fibloop
