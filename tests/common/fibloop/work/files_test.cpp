// Files: whole, appended to, and in pieces.

#include <fibloop/work/files.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/io.hpp>
#include <fibloop/work/child_process.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

class Files : public LoopTest {
 protected:
  support::TemporaryFolder folder;
  std::string path = folder / "file";
};

/// As `ulimit -f`, while it lives.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &earlier_);
    const rlimit small{.rlim_cur = bytes, .rlim_max = earlier_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &earlier_); }

 private:
  rlimit earlier_{};
};

TEST_F(Files, AWritePastTheLimitOnSizeFailsAndLeavesNoDraft) {
  await(write_file(path, "old"));
  std::optional<FileSizeLimit> limit(3);
  const std::array errors{error_of(write_file(path, "too long")), error_of(append_file(path, "!"))};
  limit.reset();
  EXPECT_THAT(errors, testing::Each(HasSubstr(path + ": File too large")));
  EXPECT_EQ(await(read_file(path)), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 1);
}

TEST_F(Files, ASettingOfTheKernelIsWrittenInPlace) {
  const std::string name = await(read_file("/proc/self/comm"));
  await(write_file("/proc/self/comm", "renamed"));
  EXPECT_EQ(await(read_file("/proc/self/comm")), "renamed\n");
  await(write_file("/proc/self/comm", name.substr(0, name.size() - 1)));
}

TEST_F(Files, TheLastWriteStaysAndKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  await(write_file(path, "first"));
  fs::permissions(path, fs::perms::owner_all);
  fs::create_symlink(path, folder / "link");
  write_file(path, std::string(1'000'000, 'x')).detach();
  await(write_file(folder / "link", "last"));
  EXPECT_EQ(await(read_file(path)), "last");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);
}

TEST_F(Files, AWriteThroughADanglingLinkCreatesItsTarget) {
  std::filesystem::create_symlink(path, folder / "link");
  await(write_file(folder / "link", "through"));
  EXPECT_EQ(await(read_file(path)), "through");
}

TEST_F(Files, FailuresNameTheFileAndTheCause) {
  EXPECT_EQ(error_of(read_file(path)), "read " + path + ": No such file or directory");
  EXPECT_THAT(error_of(write_file(path + "/below", "")), HasSubstr("below: No such file"));
  EXPECT_THROW(await(read_file("/dev/zero", 10'000)), std::length_error);
}

TEST_F(Files, OneOverAGibibyteIsRefusedUnread) {
  await(write_file(path, ""));
  std::filesystem::resize_file(path, (1 << 30) + 1);
  EXPECT_THAT(error_of(read_file(path)), HasSubstr("more than 1073741824 bytes"));
}

TEST_F(Files, AWriteKeepsTheOwnerAndTheExtendedAttributes) {
  await(write_file(path, "old"));
  const uid_t owner = ::geteuid() == 0 ? 12345 : ::geteuid();  // Only root can give a file away.
  const gid_t group = ::geteuid() == 0 ? 54321 : ::getegid();
  ASSERT_EQ(::chown(path.c_str(), owner, group), 0);
  const bool has_attributes = ::setxattr(path.c_str(), "user.colour", "red", 3, 0) == 0;
  await(write_file(path, "new"));
  struct stat status{};
  ::stat(path.c_str(), &status);
  EXPECT_EQ(std::tie(status.st_uid, status.st_gid), std::tie(owner, group));
  EXPECT_EQ(::getxattr(path.c_str(), "user.colour", nullptr, 0), has_attributes ? 3 : -1);
}

TEST_F(Files, APathWithANulByteIsRefusedAndNotCut) {
  await(write_file(path, "kept"));
  const std::string longer = path + '\0' + ".txt";
  EXPECT_THAT(error_of(write_file(longer, "lost")), HasSubstr("NUL"));
  EXPECT_THAT(error_of(read_file(longer)), HasSubstr("NUL"));
  EXPECT_EQ(await(read_file(path)), "kept");
}

TEST_F(Files, AFileThatOverstatesItsSizeIsReadWithinASmallLimit) {
  const std::string online = "/sys/devices/system/cpu/online";  // It claims a whole page.
  const std::string content = support::read_file(online);
  EXPECT_EQ(await(read_file(online, content.size())), content);
  EXPECT_THROW(await(read_file(online, content.size() - 1)), std::length_error);
}

TEST_F(Files, AWriteThatReportsATimeoutHasLeftTheFileAsItWas) {
  use_real_clock();
  const std::string big(8'000'000, 'x');
  for (const auto limit : {0ms, 1ms, 4ms, 16ms, 64ms}) {
    await(write_file(path, "old"));
    const bool written = outcome_of([&] { await(timeout(write_file(path, big), limit)); }).ok();
    await(write_file(folder / "later", ""));  // Writes go in order, so the first is over by now.
    EXPECT_EQ(std::filesystem::file_size(path), written ? big.size() : 3);
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 2);
}

TEST_F(Files, AWaitForANamedPipeCanBeCancelledAndItsBytesArrive) {
  use_real_clock();
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  EXPECT_THROW(await(timeout(read_file(path), 20ms)), TimedOut);
  EXPECT_THROW(await(timeout(write_file(path, "nobody reads"), 20ms)), TimedOut);
  const std::string bytes(300'000, 'x');
  EXPECT_TRUE(std::get<0>(await(all(read_file(path), write_file(path, bytes)))) == bytes);
}

TEST_F(Files, PipesThatNobodyServesHoldUpNoOtherFileAndKeepTheirOwnOrder) {
  use_real_clock();
  std::vector<Promise<std::string>> reads;
  for (const char* name : {"1", "2", "3", "4", "5", "unread"})
    ::mkfifo((folder / name).c_str(), 0600);
  for (const char* name : {"1", "2", "3", "4", "5"}) reads.push_back(read_file(folder / name));
  const Promise<> first = write_file(folder / "unread", "first ");
  const Promise<> withdrawn = write_file(folder / "unread", "withdrawn ");
  const Promise<> last = append_file(folder / "unread", "last");

  await(write_file(path, "not held up"));
  EXPECT_EQ(await(read_file(path)), "not held up");
  EXPECT_THROW(await(timeout(withdrawn, 0s)), TimedOut);

  const os::Descriptor reader(::open((folder / "unread").c_str(), O_RDONLY | O_NONBLOCK));
  await(all(first, last));
  std::string bytes(100, '\0');
  bytes.resize(::read(reader.number(), bytes.data(), bytes.size()));
  EXPECT_EQ(bytes, "first last");
}

TEST_F(Files, WritesToAPipeThatNobodyReadsAreGivenUpAndReportedWhenTheLoopEnds) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  write_file(path, "lost").detach();
  append_file(path, "lost too").detach();
  write_file(folder / "other", "kept").detach();
  loop.reset();
  EXPECT_EQ(support::read_file(folder / "other"), "kept");
  const auto names_the_pipe = HasSubstr(path + ", which nobody reads");
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(names_the_pipe, names_the_pipe));
}

TEST_F(Files, AppendsKeepTheirOrderAmongWritesAndAreFinishedWhenTheLoopEnds) {
  append_file(path, "replaced").detach();
  std::string expected = "start";
  write_file(path, expected).detach();
  for (int line = 0; line < 1000; ++line) {
    append_file(path, std::to_string(line)).detach();
    expected += std::to_string(line);
  }
  loop.reset();
  EXPECT_EQ(support::read_file(path), expected);
}

TEST_F(Files, AnAppendThatFailsNamesTheFileAndTheCause) {
  EXPECT_EQ(error_of(append_file("/dev/full", "x")),
            "append to /dev/full: No space left on device");
  EXPECT_THAT(error_of(append_file(path + "/below", "x")), HasSubstr("below: No such file"));
}

class StreamedFiles : public Files {
 protected:
  StreamedFiles() { use_real_clock(); }

  /// No two stretches of it are alike.
  static std::string numbers(std::size_t size) {
    std::string text;
    while (text.size() < size) text += std::to_string(text.size()) + '\n';
    return text;
  }

  /// So that reading it has to wait for the disk.
  static void drop_from_cache(const std::string& name) {
    const os::Descriptor file(::open(name.c_str(), O_RDONLY));
    ::fdatasync(file.number());
    ::posix_fadvise(file.number(), 0, 0, POSIX_FADV_DONTNEED);
  }
};

TEST_F(StreamedFiles, APipeCopiesAFileInBoundedPiecesWhetherOrNotItIsCached) {
  const std::string bytes = numbers(3'000'000);
  support::write_file(path, bytes);
  for (const bool cached : {true, false}) {
    if (!cached) drop_from_cache(path);
    const auto source = Stream::open(await(open_file(path)));
    const auto copy = Stream::open(await(open_file(folder / "copy", FileMode::write)));
    pipe(source, copy);
    std::size_t most_queued = 0;
    source->on_data([&](std::string_view) { most_queued = std::max(most_queued, copy->queued()); });
    loop->run();
    EXPECT_TRUE(support::read_file(folder / "copy") == bytes);
    EXPECT_LE(most_queued, (512U + 64) * 1024);
  }
}

TEST_F(StreamedFiles, AreReadByTheLineAndSoAreThoseThatTheKernelMakesUp) {
  support::write_file(path, "one\r\n\nthree");
  AsyncSocket file(await(open_file(path)));
  while (const auto line = file.read_line()) note('[' + *line + ']');
  EXPECT_EQ(log, "[one] [] [three]");
  EXPECT_EQ(AsyncSocket(await(open_file("/proc/sys/kernel/ostype"))).read_line(), "Linux");
}

TEST_F(StreamedFiles, WritingEmptiesAFileAndAppendingDoesNot) {
  support::write_file(path, "old and long");
  for (const FileMode mode : {FileMode::write, FileMode::append}) {
    AsyncSocket file(await(open_file(path, mode)));
    file.write("ab");
    await(file.flush());
    note(support::read_file(path));
    file.write("c");
    await(file.close());
  }
  EXPECT_EQ(log, "ab abcab");
  EXPECT_EQ(support::read_file(path), "abcabc");
}

TEST_F(StreamedFiles, WhatIsQueuedWhenTheLoopEndsIsWritten) {
  const std::string bytes = numbers(1'000'000);
  AsyncSocket file(await(open_file(path, FileMode::write)));
  file.send(bytes).detach();
  run_one_tick();
  loop.reset();
  EXPECT_TRUE(support::read_file(path) == bytes);
}

TEST_F(StreamedFiles, AFullDiskFailsTheCloseOrElseIsReported) {
  AsyncSocket closed(await(open_file(path, FileMode::write)));
  std::optional<AsyncSocket> dropped(await(open_file(folder / "other", FileMode::write)));
  std::optional<FileSizeLimit> limit(10);

  closed.write("more than ten bytes");
  const std::string error = error_of(closed.close());
  dropped->write("more than ten bytes");
  dropped.reset();
  loop.reset();
  limit.reset();
  EXPECT_EQ(error, "write " + path + ": File too large");
  EXPECT_THAT(std::exchange(unobserved, {}), ElementsAre(HasSubstr("other: File too large")));
}

TEST_F(StreamedFiles, AScriptCanRunAsSoonAsItsCloseHasResolved) {
  for (int round = 0; round < 100; ++round) {
    AsyncSocket script(await(open_file(path, FileMode::write)));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    script.write("#!/bin/sh\n");
    await(script.close());
    ASSERT_TRUE(await(run_command({path})).exit.success());
  }
}

TEST_F(StreamedFiles, OneThatCannotBeOpenedIsNamedWithTheCause) {
  EXPECT_EQ(error_of(open_file(path)), "open " + path + ": No such file or directory");
  EXPECT_THAT(error_of(open_file(folder / "")), HasSubstr("Is a directory"));
  EXPECT_THAT(error_of(open_file(path + '\0', FileMode::write)), HasSubstr("NUL"));
}

TEST_F(StreamedFiles, ANamedPipeWaitsForItsOtherEnd) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  EXPECT_THROW(await(timeout(open_file(path, FileMode::write), 20ms)), TimedOut);
  AsyncSocket reader(await(open_file(path)));
  EXPECT_THROW(await(timeout(reader.receive(), 20ms)), TimedOut);
  AsyncSocket(await(open_file(path, FileMode::write))).write("through");
  EXPECT_EQ(reader.read_line(), "through");
}

}  // namespace
}  // namespace runtime_test
