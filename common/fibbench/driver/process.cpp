#include <fibbench/driver/process.hpp>

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>

namespace bench {
namespace os = fibloop::os;

namespace {

os::Descriptor memory_file() {
  os::Descriptor file(os::checked(::memfd_create("output", MFD_CLOEXEC), "create a memory file"));
  os::checked(::fcntl(file.number(), F_SETFL, O_APPEND), "set a file to append");
  return file;
}

/// Of a child's output, this many bytes are kept from the start, and as many from the end.
constexpr off_t kept_size = 4 << 20;

off_t size_of(int file) { return ::lseek(file, 0, SEEK_END); }

std::string read_part(int file, off_t start, off_t size) {
  std::string text(size, '\0');
  text.resize(os::checked(::pread(file, text.data(), text.size(), start), "read output"));
  return text;
}

std::string contents(const os::Descriptor& file) {
  const off_t size = os::checked(size_of(file.number()), "measure a child's output");
  if (size <= 2 * kept_size) return read_part(file.number(), 0, size);
  return read_part(file.number(), 0, kept_size) + "\n[...]\n" +
         read_part(file.number(), size - kept_size, kept_size);
}

void free_the_middle_of_the_output() {
  for (const int file : {STDOUT_FILENO, STDERR_FILENO}) {
    const off_t middle = size_of(file) - 2 * kept_size;
    if (middle > 0) {
      ::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kept_size, middle);
    }
  }
}

[[noreturn]] void become(const Launch& launch, char* const* arguments) {
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  for (const int number : {SIGPIPE, SIGINT}) std::signal(number, SIG_DFL);
  const sigset_t none{};
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  cpu_set_t cores{};
  for (const int core : launch.cores) CPU_SET(core, &cores);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  if (launch.descriptor_limit) limit.rlim_cur = limit.rlim_max = *launch.descriptor_limit;
  if (launch.soft_descriptor_limit)
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, *launch.soft_descriptor_limit);
  if ((launch.cores.empty() || ::sched_setaffinity(0, sizeof cores, &cores) == 0) &&
      ::setrlimit(RLIMIT_NOFILE, &limit) == 0) {
    ::execvp(arguments[0], arguments);
  }
  std::perror(arguments[0]);
  ::_exit(127);
}

Guard start(const Launch& launch, const os::Descriptor& output, const os::Descriptor& errors) {
  std::vector<char*> arguments;
  arguments.reserve(launch.command.size() + 1);
  for (const std::string& word : launch.command)
    arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return {output.number(), errors.number(), [&] { become(launch, arguments.data()); },
          free_the_middle_of_the_output};
}

}  // namespace

Process::Process(const Launch& launch)
    : program_(launch.command.at(0)),
      output_(memory_file()),
      errors_(memory_file()),
      guard_(start(launch, output_, errors_)) {}

void Process::signal(int number) const { ::kill(id(), number); }

std::optional<int> Process::wait(Clock::duration patience) const {
  return guard_.exit_code(Clock::now() + patience);
}

std::string Process::output() const { return contents(output_); }

std::string Process::errors() const { return contents(errors_); }

std::string Process::wait_for_line(std::string_view prefix, Clock::duration patience) const {
  const auto deadline = Clock::now() + patience;
  while (true) {
    const std::optional<int> code = wait(std::chrono::milliseconds(1));
    const std::string text = '\n' + output();
    const auto start = text.find('\n' + std::string(prefix));
    if (start != std::string::npos) {
      const auto rest = start + 1 + prefix.size();
      const auto end = text.find_first_of("\r\n", rest);
      if (end != std::string::npos) return text.substr(rest, end - rest);
    }
    if (code || Clock::now() >= deadline) {
      throw std::runtime_error(fmt::format(
          "{} {} without printing \"{}...\"\n{}", program_,
          code ? fmt::format("exited with code {}", *code) : "kept running", prefix, errors()));
    }
  }
}

os::Address announced_address(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  constexpr std::string_view by_name = "localhost:";
  if (!text.starts_with(by_name)) return os::Address::parse(text);
  // The name stands for two addresses, and most servers listen on only one of them.
  const std::string port(text.substr(by_name.size()));
  const os::Address version4 = os::Address::parse("127.0.0.1:" + port);
  const os::Address version6 = os::Address::parse("[::1]:" + port);
  return accepts_connections(version4) || !accepts_connections(version6) ? version4 : version6;
}

}  // namespace bench
