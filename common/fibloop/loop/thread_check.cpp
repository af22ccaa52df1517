#include <fibloop/loop/thread_check.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>

#include <fmt/format.h>

namespace fibloop {
namespace {

struct MailboxesByThread {
  std::mutex mutex;
  std::map<std::uint16_t, std::shared_ptr<Mailbox>> mailboxes;
};

MailboxesByThread& all_mailboxes() {
  static auto* const all = new MailboxesByThread;  // Never deleted: threads may outlive statics.
  return *all;
}

}  // namespace

void ThreadCheck::refuse(const char* what) {
  throw std::logic_error(fmt::format(
      "{} belongs to another thread: send the work to that thread's loop with post()", what));
}

[[gnu::cold]] void ThreadCheck::refuse_while_its_loop_lasts(const char* what) const {
  if (owners_mailbox() != nullptr) refuse(what);
}

std::uint16_t ThreadCheck::number_this_thread() {
  static std::atomic<std::uint16_t> last = 0;
  while (this_thread == 0) this_thread = ++last;
  return this_thread;
}

void ThreadCheck::set_mailbox(std::shared_ptr<Mailbox> mailbox) {
  auto& [mutex, mailboxes] = all_mailboxes();
  const std::lock_guard lock(mutex);
  if (mailbox) {
    mailboxes[ThreadCheck().owner_] = std::move(mailbox);
  } else {
    mailboxes.erase(this_thread);
  }
}

std::shared_ptr<Mailbox> ThreadCheck::owners_mailbox() const {
  auto& [mutex, mailboxes] = all_mailboxes();
  const std::lock_guard lock(mutex);
  const auto found = mailboxes.find(owner_);
  return found != mailboxes.end() ? found->second : nullptr;
}

}  // namespace fibloop
