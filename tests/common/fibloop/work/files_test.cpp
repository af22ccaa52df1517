// read_file and write_file.

#include <fibloop/work/files.hpp>

#include <sys/stat.h>
#include <sys/xattr.h>

#include <common/fibloop/loop/fixture.hpp>
#include <support/files.hpp>

namespace runtime_test {
namespace {

class Files : public LoopTest {
 protected:
  support::TemporaryFolder folder;
  std::string path = folder / "file";
};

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

}  // namespace
}  // namespace runtime_test
