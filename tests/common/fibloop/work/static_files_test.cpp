// Static files, as curl gets them.

#include <fibloop/http/static_files.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/chrono.h>

#include <common/fibloop/http/server_fixture.hpp>
#include <fibloop/http/router.hpp>
#include <fibloop/work/child_process.hpp>
#include <fibloop/work/files.hpp>
#include <support/files.hpp>

namespace http_tests {
namespace {

class Static : public HttpServer {
 protected:
  Static() {
    support::write_file(folder / "secret", "the secret");
    put("digits.txt", "0123456789");
    date_digits_to_1994();
    routes.get("/static/{path...}", http::StaticFiles(root));
    address = start_with(routes);
    const http::Request request{.method = "HEAD"};
    etag = *await(http::StaticFiles(root).serve(request, "digits.txt")).headers.get("ETag");
    struct stat status{};
    ::stat((root + "/digits.txt").c_str(), &status);
    changed = fmt::gmtime(status.st_ctime);
    date = fmt::format("{:%a, %d %b %Y %T} GMT", changed);
    earlier = fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(status.st_ctime - 1));
  }

  void SetUp() override {
    if (find_program("curl").empty()) GTEST_SKIP() << "needs curl";
  }

  void put(const std::string& name, const std::string& bytes) const {
    support::write_file(root + '/' + name, bytes);
  }
  std::string url(const std::string& path) const { return "http://" + address.to_string() + path; }

  /// The head and the body.
  std::string curl(const std::string& path, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"curl", "-qsSi", "--noproxy", "*", "--path-as-is", url(path)});
    const CommandResult result = await(run_command(options));
    return result.output + result.errors;
  }

  /// The status and the body of the answer to a GET of digits.txt.
  std::string digits_with(const std::string& fields) const {
    const std::string reply = ask(address, head("GET /static/digits.txt", fields + "\r\n"));
    return reply.substr(9, 4) + reply.substr(reply.find("\r\n\r\n") + 4);
  }

  void date_digits_to_1994() const {
    const std::array<timespec, 2> in_1994{{{784111777, 5}, {784111777, 5}}};
    ::utimensat(AT_FDCWD, (root + "/digits.txt").c_str(), in_1994.data(), 0);
  }

  std::string etag;
  std::tm changed{};
  std::string date;
  std::string earlier;
  support::TemporaryFolder folder;
  std::string root = folder / "public";
  http::Router routes;
  os::Address address;
};

TEST_F(Static, AFileComesWithItsTypeLengthAndValidatorsAndHeadSaysTheSame) {
  const auto has_the_fields =
      AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Content-Type: text/plain; charset=utf-8\r"),
            HasSubstr("Content-Length: 10\r"), HasSubstr("ETag: " + etag),
            HasSubstr("Last-Modified: " + date), HasSubstr("Cache-Control: no-cache"));
  EXPECT_THAT(curl("/static/digits.txt?v=2"), AllOf(has_the_fields, EndsWith("\n0123456789")));
  EXPECT_THAT(ask(address, head("HEAD /static/digits.txt", "Range: bytes=0-0\r\n")),
              AllOf(has_the_fields, EndsWith("\r\n\r\n")));

  put("é +.JPG", "");
  put("a.html/unknown", "<script>");
  EXPECT_THAT(curl("/static/%C3%A9%20+.JPG"),
              AllOf(HasSubstr("image/jpeg"), HasSubstr("Length: 0")));
  EXPECT_THAT(curl("/static/a.html/unknown"),
              AllOf(HasSubstr("octet-stream"), HasSubstr("nosniff")));
}

TEST_F(Static, NoPathOrLinkLeavesTheFolderAndOnlyPlainVisibleFilesAreServed) {
  namespace fs = std::filesystem;
  for (const char* name : {".env", ".git/config", "sub/file", "sub/.hidden"})
    put(name, "the secret");
  fs::create_symlink("../secret", root + "/relative");
  fs::create_symlink(folder / "secret", root + "/absolute");
  fs::create_symlink("..", root + "/up");
  fs::create_symlink("circle", root + "/circle");
  fs::create_symlink("../../secret", root + "/sub/index.html");
  ASSERT_EQ(::mkfifo((root + "/pipe").c_str(), 0600), 0);

  for (const char* name : {"../secret", "%2e%2e/secret", "..%2fsecret", "digits.txt%00"}) {
    EXPECT_THAT(curl(std::string("/static/") + name), StartsWith("HTTP/1.1 400")) << name;
  }
  for (const std::string& name : std::vector<std::string>{
           "relative", "absolute", "up/secret", "circle", "sub", "sub/", "pipe", ".env", "%2eenv",
           ".git/config", "sub/.hidden", "sub%2Ffile", "sub//file", "/sub/file", "digits.txt/",
           "missing", "", "..%5Csecret", std::string(5000, 'x')}) {
    EXPECT_THAT(ask(address, head("GET /static/" + name)),
                AllOf(StartsWith("HTTP/1.1 404"), EndsWith("no such file\n")))
        << name;
  }

  routes.get("/download", [files = http::StaticFiles(root)](http::Request& request) {
    return files.serve(request, *request.query("name"));
  });
  routes.get("/dev/{name}", http::StaticFiles("/dev"));
  for (const std::string& path : {std::string("/dev/zero"), std::string("/download?name=../secret"),
                                  "/download?name=" + http::percent_encode(folder / "secret")}) {
    EXPECT_THAT(ask(address, head("GET " + path)), StartsWith("HTTP/1.1 404")) << path;
  }
  EXPECT_THAT(curl("/download?name=digits.txt"), EndsWith("0123456789"));
  EXPECT_EQ(logged, "");
}

TEST_F(Static, LinksWithinTheFolderAndWellKnownAreServed) {
  put(".well-known/proof", "mine");
  std::filesystem::create_symlink("../digits.txt", root + "/.well-known/link");
  EXPECT_THAT(curl("/static/.well-known/proof"), EndsWith("mine"));
  EXPECT_THAT(curl("/static/.well-known/link"), EndsWith("0123456789"));
}

TEST_F(Static, AFolderGivesItsIndexAtAnAddressThatEndsWithASlash) {
  put("index.html", "top");
  put("a: b/index.html", "below");
  EXPECT_THAT(curl("/static/"), AllOf(HasSubstr("text/html"), EndsWith("top")));
  EXPECT_THAT(curl("/static/a:%20b?q=1", {"-L"}),
              AllOf(HasSubstr("Location: a%3A%20b/?q=1\r"), EndsWith("below")));
}

TEST_F(Static, ARangeGivesThoseBytesAndOneThatMakesNoSenseGivesAll) {
  EXPECT_THAT(curl("/static/digits.txt", {"-r", "2-4"}),
              AllOf(StartsWith("HTTP/1.1 206"), HasSubstr("bytes 2-4/10\r"), EndsWith("\n234")));
  EXPECT_THAT(curl("/static/digits.txt", {"-r", "10-"}),
              AllOf(StartsWith("HTTP/1.1 416"), HasSubstr("Content-Range: bytes */10\r")));
  EXPECT_EQ(digits_with("Range: bytes=7-"), "206 789");
  EXPECT_EQ(digits_with("Range: bytes=-2"), "206 89");
  EXPECT_EQ(digits_with("Range: bytes=-20"), "206 0123456789");
  EXPECT_EQ(digits_with("Range: bytes=9-99999999999999999999999"), "206 9");
  for (const std::string range : {"-0", "99999999999999999999999-"}) {
    EXPECT_THAT(digits_with("Range: bytes=" + range), StartsWith("416")) << range;
  }
  for (const std::string range :
       {"bytes=4-2", "bytes=0-1,3-4", "bytes=-", "bytes=1--2", "lines=1-2"}) {
    EXPECT_EQ(digits_with("Range: " + range), "200 0123456789") << range;
  }
  for (const std::string& version : {etag, date}) {
    EXPECT_EQ(digits_with("Range: bytes=9-\r\nIf-Range: " + version), "206 9");
  }
  for (const std::string& version : {"W/" + etag, earlier, std::string("\"other\"")}) {
    EXPECT_EQ(digits_with("Range: bytes=9-\r\nIf-Range: " + version), "200 0123456789");
  }
}

TEST_F(Static, AFileThatIsReplacedByOneOfTheSameSizeAndDateIsNew) {
  await(fibloop::write_file(root + "/digits.txt", "9876543210"));
  date_digits_to_1994();
  EXPECT_EQ(digits_with("If-None-Match: " + etag + "\r\nIf-Modified-Since: " + date),
            "200 9876543210");
  EXPECT_EQ(digits_with("Range: bytes=9-\r\nIf-Range: " + etag), "200 9876543210");
  const std::string in_1994 = "Sun, 06 Nov 1994 08:49:37 GMT";
  EXPECT_EQ(digits_with("If-Modified-Since: " + in_1994), "200 9876543210");
  EXPECT_EQ(digits_with("Range: bytes=9-\r\nIf-Range: " + in_1994), "200 9876543210");
}

TEST_F(Static, ConditionsAreJudgedInTheOrderOfTheStandard) {
  EXPECT_THAT(curl("/static/digits.txt", {"-z", date}),
              AllOf(StartsWith("HTTP/1.1 304"), HasSubstr("ETag: " + etag)));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"If-None-Match: \"other\", " + etag, "304"},
      {"If-None-Match: W/" + etag, "304"},
      {"If-None-Match: *", "304"},
      {"If-None-Match: \"other\"\r\nIf-Modified-Since: " + date, "200"},
      {fmt::format("If-Modified-Since: {:%A, %d-%b-%y %T} GMT", changed), "304"},
      {fmt::format("If-Modified-Since: {:%a %b %e %T %Y}", changed), "304"},
      {"If-Modified-Since: " + earlier, "200"},
      {"If-Modified-Since: tomorrow", "200"},
      {"If-Match: " + etag + "\r\nIf-Unmodified-Since: " + earlier, "200"},
      {"If-Match: W/" + etag + "\r\nIf-None-Match: *", "412"},
      {"If-Unmodified-Since: " + earlier, "412"},
      {"If-Unmodified-Since: " + date, "200"}};
  for (const auto& [fields, status] : cases) {
    EXPECT_THAT(digits_with(fields), StartsWith(status)) << fields;
  }
  put("digits.txt", "9876543210");
  EXPECT_EQ(digits_with("If-None-Match: " + etag), "200 9876543210");
}

TEST_F(Static, CurlResumesALargeFileThatIsNotInMemory) {
  std::string bytes;
  while (bytes.size() < 3 * mebibyte) bytes += std::to_string(bytes.size());
  await(fibloop::write_file(root + "/large", bytes));
  const os::Descriptor file(::open((root + "/large").c_str(), O_RDONLY));
  ::posix_fadvise(file.number(), 0, 0, POSIX_FADV_DONTNEED);
  support::write_file(folder / "copy", bytes.substr(0, 12345));
  curl("/static/large", {"--no-include", "-C", "-", "-o", folder / "copy"});
  EXPECT_TRUE(support::read_file(folder / "copy") == bytes);
}

TEST_F(Static, LargeFilesComeWholeAndInOrderToAClientThatPipelinesAndReadsLate) {
  std::string bytes;
  while (bytes.size() < 9 * mebibyte) bytes += std::to_string(bytes.size());
  put("large", bytes);
  RawClient client(address);
  client.send(head("GET /static/large") + head("GET /static/large", "Range: bytes=1000-\r\n") +
              head("GET /static/digits.txt", "Connection: close\r\n"));
  await(sleep(std::chrono::milliseconds(50)));
  const std::string replies = client.read_to_end();
  std::size_t at = 0;
  for (const std::string& body : {bytes, bytes.substr(1000), std::string("0123456789")}) {
    EXPECT_EQ(replies.substr(at, 10), "HTTP/1.1 2");
    at = replies.find("\r\n\r\n", at) + 4;
    ASSERT_EQ(replies.compare(at, body.size(), body), 0);
    at += body.size();
  }
  EXPECT_EQ(at, replies.size());
}

TEST_F(Static, AHandlerMayWrapALargeFilesBodyAndAWrongLengthIsStillNoticed) {
  put("large", std::string(mebibyte, 'x'));
  std::size_t counted = 0;
  routes.get("/changed", http::in_fiber([&](http::Request& request) {
               http::Response response = await(http::StaticFiles(root).serve(request, "large"));
               if (request.query("shorter")) {
                 --*response.length;
                 return response;
               }
               response.read = [&counted, read = std::move(response.read)]() mutable {
                 return read().then([&counted](std::string piece) {
                   counted += piece.size();
                   return piece;
                 });
               };
               return response;
             }));
  EXPECT_EQ(curl("/changed", {"--no-include"}).size(), mebibyte);
  EXPECT_EQ(counted, mebibyte);
  EXPECT_THAT(curl("/changed?shorter=1", {"-o", "/dev/null"}), HasSubstr("curl: (18)"));
  EXPECT_THAT(std::exchange(logged, ""), HasSubstr("longer than its length of 1048575 bytes"));
}

TEST_F(Static, ClientsThatLeaveInTheMiddleOfALargeFileRaiseNoSignal) {
  put("large", std::string(16 * mebibyte, 'x'));
  for (int count = 0; count < 20; ++count) RawClient(address).send(head("GET /static/large"));
  EXPECT_EQ(curl("/static/large", {"--no-include"}).size(), 16 * mebibyte);
  EXPECT_EQ(logged, "");
}

TEST_F(Static, AFileThatShrinksBreaksItsResponseOffAndIsNoErrorOfTheServers) {
  put("large", "");
  std::filesystem::resize_file(root + "/large", 1024 * mebibyte);
  RawClient client(address);
  client.send(head("GET /static/large"));
  EXPECT_THAT(client.read_through("\r\n\r\n"), HasSubstr("Content-Length: 1073741824\r"));
  std::filesystem::resize_file(root + "/large", 0);
  EXPECT_LT(client.read_to_end().size(), 64 * mebibyte);
  EXPECT_EQ(logged, "");
}

TEST_F(Static, ItServesWithoutARouterWithOtherHeadersAndFromAFolderThatWasReplaced) {
  address = start_with(http::StaticFiles(root, {.headers = {{"Cache-Control", "max-age=60"}}}));
  std::filesystem::remove_all(root);
  put("index.html", "rebuilt");
  EXPECT_THAT(curl("/"),
              AllOf(HasSubstr("max-age=60"), Not(HasSubstr("no-cache")), EndsWith("rebuilt")));
  EXPECT_THAT(curl("/", {"-d", "x"}), AllOf(StartsWith("HTTP/1.1 405"), HasSubstr("GET, HEAD")));
  EXPECT_THAT([] { http::StaticFiles("/no/such"); },
              ThrowsMessage<std::system_error>(HasSubstr("/no/such: No such file")));
}

TEST_F(Static, AnyOpenFileCanBeABody) {
  routes.get(
      "/body", http::in_fiber([this](http::Request&) {
        return http::Response{.read = http::body_from(await(open_file(root + "/digits.txt")))};
      }));
  EXPECT_THAT(curl("/body"), EndsWith("\r\n0123456789"));
}

}  // namespace
}  // namespace http_tests
