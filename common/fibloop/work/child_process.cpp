#include <fibloop/work/child_process.hpp>

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/os/error.hpp>

namespace fibloop {
namespace {

/// Makes what the child gets as its descriptor `number`. If that is a pipe, `stream` is our end.
os::Descriptor child_end(int number, ChildStream kind, std::shared_ptr<Stream>& stream) {
  if (kind == ChildStream::discard) {
    return os::Descriptor(os::checked(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  }
  if (kind == ChildStream::inherit) {
    if (number != STDIN_FILENO) std::fflush(stdout);  // What we printed earlier comes first.
    return os::Descriptor(
        os::checked(::fcntl(number, F_DUPFD_CLOEXEC, 3), "hand a standard stream to a child"));
  }
  const auto our_direction = number == STDIN_FILENO ? os::Direction::write : os::Direction::read;
  std::array<int, 2> ends{};
  os::checked(::pipe2(ends.data(), O_CLOEXEC), "open a pipe");
  os::Descriptor ours(ends[0]);
  os::Descriptor theirs(ends[1]);
  if (our_direction == os::Direction::write) std::swap(ours, theirs);
  ::fcntl(ours.number(), F_SETFL, O_NONBLOCK);
  stream = Stream::open(one_way(std::move(ours), our_direction));
  return theirs;
}

void require_pipe(const std::shared_ptr<Stream>& stream, std::string_view name) {
  if (stream) return;
  throw std::logic_error(
      fmt::format("a child has no {0}() unless its options' `{0}` is a pipe", name));
}

Promise<std::string> collect_output(const std::shared_ptr<Stream>& stream, std::size_t limit) {
  if (!stream) return resolved(std::string());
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

ChildProcess::ChildProcess(const std::vector<std::string>& command, const ChildOptions& options) {
  if (command.empty()) throw std::invalid_argument("a command needs at least a program's name");
  const os::Descriptor input = child_end(STDIN_FILENO, options.input, input_);
  const os::Descriptor output = child_end(STDOUT_FILENO, options.output, output_);
  const os::Descriptor errors = child_end(STDERR_FILENO, options.errors, errors_);
  const std::array streams{input.number(), output.number(), errors.number()};
  const bool on_terminal = std::ranges::any_of(streams, ::isatty);
  process_.emplace(command.front(), command, streams,
                   os::ProcessOptions{.folder = options.folder,
                                      .environment = options.environment,
                                      .inherit_environment = options.inherit_environment,
                                      .grouping = on_terminal ? os::Grouping::our_group
                                                              : os::Grouping::own_session});
  exit_ = Deferred<os::Exit>({"the exit of process", id()});

  const auto pidfd = static_cast<int>(::syscall(SYS_pidfd_open, id(), 0));
  ended_ = os::Descriptor(os::checked(pidfd, "watch " + command.front()));
  watcher_ = Loop::current().watch(ended_.number(), os::Direction::read, [this] {
    watcher_ = {};
    exit_.resolve(process_->wait());  // No reaping yet: `kill` needs the id for its descendants.
  });
}

const std::shared_ptr<Stream>& ChildProcess::input() const {
  require_pipe(input_, "input");
  return input_;
}
const std::shared_ptr<Stream>& ChildProcess::output() const {
  require_pipe(output_, "output");
  return output_;
}
const std::shared_ptr<Stream>& ChildProcess::errors() const {
  require_pipe(errors_, "errors");
  return errors_;
}

Promise<os::Exit> ChildProcess::exited() { return shield(exit_.promise()); }

void ChildProcess::kill(int signal) const {
  if (process_->signal(signal)) return;
  throw std::system_error(std::make_error_code(std::errc::operation_not_permitted),
                          fmt::format("send signal {} to process {}", signal, id()));
}

Promise<CommandResult> run_command(std::vector<std::string> command, ChildOptions options,
                                   std::string input, std::size_t max_output) {
  if (!input.empty() && options.input != ChildStream::pipe) {
    throw std::invalid_argument("a command can only be given input if its `input` is a pipe");
  }
  const Handle under_way = Loop::current().hold_clock();
  ChildProcess child(command, options);
  if (child.input_) feed_input(*child.input_, std::move(input));
  const auto results = all(child.exited(), collect_output(child.output_, max_output),
                           collect_output(child.errors_, max_output));
  std::exception_ptr failure;
  try {
    auto [exit, output, errors] = co_await results;
    child.process_->reap();  // The command has ended by itself, and may leave a daemon.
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
