#include <fibloop/loop/mailbox.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <memory>

#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

int make_bell() { return ::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC); }

}  // namespace

Mailbox::Mailbox() : bell_(os::checked(make_bell(), "create the loop's bell")) {}

void Mailbox::reopen() {
  // One of the parent's threads may have been in the middle of `post`, so trust neither of these.
  std::construct_at(&mutex_);
  std::construct_at(&calls_);
  has_mail_ = false;
  ::dup3(os::Descriptor(make_bell()).number(), bell(), O_CLOEXEC);
}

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
