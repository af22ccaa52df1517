// Form bodies, from curl and byte for byte. The examples' test sends them from a browser.

#include <fibloop/http/form.hpp>

#include <common/fibloop/http/server_fixture.hpp>

namespace http_tests {
namespace {

using namespace std::string_literals;

constexpr const char* urlencoded = "application/x-www-form-urlencoded";
constexpr const char* multipart = "multipart/form-data; boundary=b";

http::Request posted(std::string_view type, std::string body) {
  return {.headers = {{"Content-Type", type}}, .body = std::move(body)};
}

/// Each field, or else the status and the message.
std::string read_form(const http::Request& request) try {
  std::string text;
  for (const http::FormField& field : http::Form(request)) {
    text += fmt::format("<{}={}>", field.name, field.value);
    if (field.filename) text += fmt::format("({}, {})", *field.filename, field.content_type);
  }
  return text;
} catch (const http::Refusal& refusal) {
  return fmt::format("{} {}", refusal.status, refusal.what());
}

std::string part(std::string_view attributes, std::string_view value) {
  return fmt::format("--b\r\nContent-Disposition: form-data; {}\r\n\r\n{}\r\n", attributes, value);
}

TEST_F(HttpServer, AFormFromCurlIsTheSameInEitherEncoding) {
  if (find_program("curl").empty()) GTEST_SKIP() << "needs curl";
  const auto answer = [](http::Request& request) {
    return http::Response{.body = read_form(request)};
  };
  const std::string url = "http://" + start_with(answer).to_string();
  const auto curl = [&](const char* option, const std::string& field) {
    return output_of({"curl", "-q", "-sS", "--noproxy", "*", option, "a=", option, field, url});
  };
  const std::string text = "text=100% é+&=\r\n--\"";
  EXPECT_EQ(curl("--data-urlencode", text), "<a=><" + text + '>');
  EXPECT_EQ(curl("--form-string", text), "<a=><" + text + '>');

  const TemporaryFolder folder;
  write_file(folder / "é \"50%\".png", "\0\r\n--\r\n"s);
  EXPECT_EQ(curl("-F", "pho\"to=@" + folder / "é \"50%\".png"),
            "<a=><pho\"to=\0\r\n--\r\n>(é \"50%\".png, image/png)"s);
}

TEST(HttpForm, GivesTheFirstValueEveryValueOrA400) {
  const http::Form form(
      posted("Application/X-WWW-Form-Urlencoded ; charset=UTF-8", "tag=a+b&&flag&tag=%2b=&"));
  EXPECT_EQ(form.get("tag"), "a b");
  EXPECT_THAT(form.all("tag"), testing::ElementsAre("a b", "+="));
  EXPECT_EQ(form.required("flag"), "");
  EXPECT_EQ(form.get("Tag"), std::nullopt);
  EXPECT_EQ(std::ranges::distance(form), 3);
  EXPECT_THAT([&] { form.required("text"); },
              ThrowsMessage<http::Refusal>(R"(the form has no field "text")"));
  EXPECT_EQ(read_form({}), "");
  EXPECT_THROW(http::Form({.read = [] { return resolved(""s); }}), std::logic_error);
}

TEST(HttpForm, AFilesNameHasNoFolderAndAnUnusedFileInputIsNoFile) {
  const http::Form form(posted(
      R"(multipart/form-data; charset=utf-8; Boundary="b")",
      "preamble\r\n" + part(R"(filename="../../a;name=x"; name="unix")", "1") +
          part(R"(name=windows; filename="C:\b.txt")", "") + part(R"(name=up; filename="..")", "") +
          part(R"(name="unused"; filename="")", "") + "--b--"));
  EXPECT_EQ(form.file("unix").value().filename, "a;name=x");
  EXPECT_EQ(form.file("windows").value().filename, "b.txt");
  EXPECT_EQ(form.file("up").value().filename, "unnamed");
  EXPECT_FALSE(form.file("unused"));
  EXPECT_EQ(read_form(posted(multipart, "--b--\r\n")), "");
}

TEST(HttpForm, ABadOneIsRefusedWithItsCause) {
  std::string pairs;
  std::string parts;
  for (int count = 0; count < 1000; ++count) {
    pairs += "a=1&";
    parts += part("name=a", "1");
  }
  EXPECT_THAT(read_form(posted(urlencoded, pairs)), StartsWith("<a=1>"));
  const std::vector<std::array<std::string, 3>> cases{
      {"application/json", "{}", "415 .*Content-Type must be"},
      {"", "a=1", "415"},
      {urlencoded, pairs + "a", "413 .*more than 1000 fields"},
      {multipart, parts + part("name=a", "") + "--b--", "413"},
      {urlencoded, "a=%00", "400 .*NUL"},
      {urlencoded, "a=\0"s, "400 .*NUL"},
      {multipart, part("name=a", "\0"s) + "--b--", "400 .*NUL"},
      {multipart, part("name=\"a\0\""s, "") + "--b--", "400 .*control character"},
      {"multipart/form-data", "--b--", "400 .*needs a boundary"},
      {multipart + std::string(70, 'b'), "", "400 .*needs a boundary"},
      {multipart, part("name=a", "1\r\n--bb") + "--b--", "400 .*text follows a boundary"},
      {multipart, part("filename=a", "") + "--b--", "400 .*name="},
      {multipart, part("name=\"a", "") + "--b--", "400 .*not closed"},
      {multipart, part(R"(name="a"b")", "") + "--b--", "400 .*%22"},
      {multipart, part("name=a\r\nContent-Transfer-Encoding: base64", "MQ==") + "--b--",
       "400 .*as it is"}};
  for (const auto& [type, body, expected] : cases) {
    EXPECT_THAT(read_form(posted(type, body)), testing::ContainsRegex('^' + expected));
  }
  EXPECT_THAT(read_form({.headers = {{"Content-Type", urlencoded}, {"Content-Encoding", "gzip"}}}),
              StartsWith("415"));
  const std::string whole = part("name=a", "1") + "--b--";
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(read_form(posted(multipart, whole.substr(0, size))), HasSubstr("ends before"));
  }
}

TEST(HttpForm, APercentSignThatEscapesNothingIsItself) {
  EXPECT_EQ(read_form(posted(urlencoded, "a=100%&b=%zz%4%41%-1%")), "<a=100%><b=%zz%4A%-1%>");
  EXPECT_EQ(http::Request{.target = "/?q=100%"}.query("q"), "100%");
}

TEST(HttpForm, ABackslashEscapesAQuoteAsGoWritesItAndIsItselfAsBrowsersDo) {
  const auto read = [](std::string_view attributes) {
    return read_form(posted(multipart, part(attributes, "x") + "--b--"));
  };
  EXPECT_EQ(read(R"(name="f"; filename="12\" single.txt")"), R"(<f=x>(12" single.txt, ))");
  EXPECT_EQ(read(R"(name="a\"; b\\"; filename="\"")"), R"(<a"; b\=x>(", ))");
  EXPECT_EQ(read(R"(name="a\"; filename="C:\notes\new.txt")"), R"(<a\=x>(new.txt, ))");
  EXPECT_EQ(read(R"(name="a\\b\")"), R"(<a\\b\=x>)");
}

}  // namespace
}  // namespace http_tests
