#include <fibloop/work/child_process.hpp>

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

/// Makes a pipe, with our end as `stream`, and returns the child's end.
os::Descriptor pipe_to_child(std::shared_ptr<Stream>& stream, os::Direction our_direction) {
  std::array<int, 2> ends{};
  os::checked(::pipe2(ends.data(), O_CLOEXEC), "open a pipe");
  os::Descriptor ours(ends[0]);
  os::Descriptor theirs(ends[1]);
  if (our_direction == os::Direction::write) std::swap(ours, theirs);
  ::fcntl(ours.number(), F_SETFL, O_NONBLOCK);
  stream = Stream::open(one_way(std::move(ours), our_direction));
  return theirs;
}

Promise<std::string> collect_output(const std::shared_ptr<Stream>& stream, std::size_t limit) {
  struct Collection {
    std::string bytes;
    Deferred<std::string> result{WaitReason{"the output of a command"}};
  };
  const auto collection = std::make_shared<Collection>();
  stream->on_data([collection, limit](std::string_view bytes) {
    if (collection->bytes.size() + bytes.size() > limit) {
      throw std::length_error(fmt::format("the program wrote more than {} bytes", limit));
    }
    collection->bytes += bytes;
  });
  stream->on_error([collection](std::exception_ptr error) { collection->result.reject(error); });
  stream->on_close([collection] { collection->result.resolve(std::move(collection->bytes)); });
  collection->result.on_cancel([stream] { stream->close(); });
  return collection->result.promise();
}

void feed_input(Stream& stream, std::string bytes) {
  const auto feed = std::make_shared<Callback>(
      [&stream, bytes = std::move(bytes), offset = std::size_t{0}]() mutable {
        while (offset < bytes.size()) {
          const auto piece = std::string_view(bytes).substr(offset, StreamLimits{}.high_water_mark);
          offset += piece.size();
          if (stream.write(piece) != WriteResult::ok) return;
        }
        stream.end();
      });
  stream.on_drain([feed] { (*feed)(); });
  (*feed)();
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command) {
  if (command.empty()) throw std::invalid_argument("a command needs at least a program's name");
  const os::Descriptor input = pipe_to_child(input_, os::Direction::write);
  const os::Descriptor output = pipe_to_child(output_, os::Direction::read);
  const os::Descriptor errors = pipe_to_child(errors_, os::Direction::read);
  process_.emplace(command.front(), command,
                   std::array{input.number(), output.number(), errors.number()},
                   os::ProcessOptions{.own_session = true});
  exit_ = Deferred<os::Exit>({"the exit of process", id()});

  const auto pidfd = static_cast<int>(::syscall(SYS_pidfd_open, id(), 0));
  ended_ = os::Descriptor(os::checked(pidfd, "watch " + command.front()));
  watcher_ = Loop::current().watch(ended_.number(), os::Direction::read, [this] {
    watcher_ = {};
    exit_.resolve(reap_at_exit_ ? process_->reap() : process_->wait());
  });
}

Promise<os::Exit> ChildProcess::exited() { return shield(exit_.promise()); }

void ChildProcess::kill(int signal) const {
  if (process_->signal(signal)) return;
  throw std::system_error(std::make_error_code(std::errc::operation_not_permitted),
                          fmt::format("send signal {} to process {}", signal, id()));
}

Promise<CommandResult> run_command(std::vector<std::string> command, std::string input,
                                   std::size_t max_output) {
  ChildProcess child(command);
  // The command lasts until its output ends. What it has started must stay within reach till then.
  child.reap_at_exit_ = false;
  feed_input(*child.input(), std::move(input));
  const auto results = all(child.exited(), collect_output(child.output(), max_output),
                           collect_output(child.errors(), max_output));
  std::exception_ptr failure;
  try {
    auto [exit, output, errors] = co_await results;
    child.process_->reap();
    CommandResult result{exit, std::move(output), std::move(errors)};
    co_return result;
  } catch (...) {
    failure = std::current_exception();
  }
  child.process_->signal(SIGKILL);  // If it refuses, all that we can do is wait.
  co_await child.exited();
  std::rethrow_exception(failure);
}

}  // namespace fibloop
