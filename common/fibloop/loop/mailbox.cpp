#include <fibloop/loop/mailbox.hpp>

#include <sys/eventfd.h>

#include <fibloop/os/error.hpp>

namespace fibloop {

Mailbox::Mailbox()
    : bell_(os::checked(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create the loop's bell")) {}

void Mailbox::post(Callback call) {
  // Ringing under the lock keeps the loop from running the call, ending, and closing the bell
  // first.
  const std::lock_guard lock(mutex_);
  calls_.push_back(std::move(call));
  if (!has_mail_.exchange(true)) ::eventfd_write(bell(), 1);
}

void Mailbox::deliver_to(std::deque<Callback>& queue) {
  const std::lock_guard lock(mutex_);
  for (Callback& call : calls_) queue.push_back(std::move(call));
  calls_.clear();
  has_mail_ = false;
}

}  // namespace fibloop
