// The walls that only a programmer meets, and the rules that keep a stage readable by itself.

#include <array>
#include <filesystem>
#include <map>
#include <sstream>

#include <gmock/gmock.h>

#include <support/files.hpp>
#include <support/observe.hpp>

namespace {

using namespace support;
using namespace testing;

std::filesystem::path in_repository(const std::string& path) {
  return FIBLOOP_SOURCE_DIR "/" + path;
}

/// The compiler's complaints about a file in fixtures/; nothing if it compiles.
std::optional<std::string> compile_errors(const std::string& example) {
  const bench::Process compiler(
      {.command = {"env", "LC_ALL=C", FIBLOOP_COMPILER, std::string("@") + FIBLOOP_FLAGS_FILE,
                   in_repository("tests/walls/fixtures/" + example)}});
  if (compiler.wait(3 * patience) == 0) return std::nullopt;
  return compiler.errors();
}

/// The definition of `handle_client` in a stage.
std::string handler_of(const std::string& stage) {
  const std::string source = read_file(in_repository(stage + "/main.cpp"));
  const auto start = source.find("void handle_client(");
  return source.substr(start, source.find("\n}\n", start) - start);
}

TEST(Source, APlainFunctionCannotPauseAGenerator_stage3) {
  // g++ and clang word it differently: the return type is not a coroutine's.
  EXPECT_THAT(compile_errors("stage3_plain_helper.cpp"), Optional(ContainsRegex("promise.type")));
}

TEST(Source, TheSameFunctionCompilesAsAGenerator_stage3) {
  EXPECT_EQ(compile_errors("stage3_generator_helper.cpp"), std::nullopt);
}

TEST(Source, APlainFunctionCanPauseAFiber_stage4) {
  EXPECT_EQ(compile_errors("stage4_plain_helper.cpp"), std::nullopt);
}

TEST(Source, TheHandlerSuspendsByHandUntilAsyncSocketHidesIt_stage4_stage5) {
  EXPECT_THAT(handler_of("stage4_fibers"), HasSubstr("suspend"));
  EXPECT_THAT(handler_of("stage5_async_socket"), Not(HasSubstr("suspend")));
}

TEST(Source, TheHandlersDifferOnlyInTheSocketsType_stage1_stage5) {
  std::string handler = handler_of("stage1_blocking");
  const std::string type = "BlockingSocket";
  handler.replace(handler.find(type), type.size(), "AsyncSocket");
  EXPECT_EQ(handler, handler_of("stage5_async_socket"));
}

/// The stages' folders, in order.
constexpr std::array stage_folders{"stage1_blocking",
                                   "stage2_generators",
                                   "stage3_select_scheduler",
                                   "stage4_fibers",
                                   "stage5_async_socket",
                                   "common/workshop/stage6_timers",
                                   "common/workshop/stage7_promises",
                                   "common/workshop/stage8_streams",
                                   "common/workshop/stage9_workers",
                                   "common/workshop/stage10_cancellation"};

/// Every line of a stage's program. From stage 7 on, that includes the files that it takes from the
/// stages before it.
std::vector<std::string> source_lines(int stage) {
  std::map<std::string, std::string> files;
  for (int from = std::min(stage, 6); from <= stage; ++from) {
    for (const auto& file :
         std::filesystem::directory_iterator(in_repository(stage_folders.at(from - 1)))) {
      if (file.path().extension().string().ends_with("pp")) {
        files[file.path().filename()] = read_file(file);
      }
    }
  }
  std::vector<std::string> lines;
  for (const auto& [name, text] : files) {
    std::istringstream source(text);
    for (std::string line; std::getline(source, line);) lines.push_back(line);
  }
  return lines;
}

using StageFolder = TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(All, StageFolder, Range(1, 11),
                         [](const auto& stage) { return "stage" + std::to_string(stage.param); });

TEST_P(StageFolder, IncludesNothingOfTheRuntime) {
  std::vector<std::string> includes = source_lines(GetParam());
  std::erase_if(includes, [](const std::string& line) { return !line.starts_with("#include"); });
  EXPECT_THAT(includes, Contains("#include <service/stage.hpp>"));
  EXPECT_THAT(includes,
              Each(MatchesRegex(
                  "#include [<\"]((sys|fmt|service|fibloop/(os|coro|trace))/)?[a-z_.]+[>\"]")));
}

TEST_P(StageFolder, IsShortEnoughToReadInOneSitting) {
  const int stage = GetParam();
  std::size_t limit = 250;
  if (stage > 5) limit = std::min<std::size_t>(source_lines(stage - 1).size() + 140, 665);
  if (stage == 10) limit = 875;
  EXPECT_LE(source_lines(stage).size(), limit);
}

TEST(Source, NoLayerOfTheLibraryIncludesALaterOne) {
  const std::vector<std::vector<std::string>> levels{{"util", "url"}, {"os", "coro", "trace"},
                                                     {"loop"},        {"async", "testing"},
                                                     {"io"},          {"work"},
                                                     {"dns"},         {"tls"},
                                                     {"http"},        {"websocket"},
                                                     {"sql"},         {"redis"}};
  std::vector<std::string> allowed;
  for (const auto& level : levels) {
    allowed.insert(allowed.end(), level.begin(), level.end());
    for (const std::string& layer : level) {
      for (const auto& file : std::filesystem::recursive_directory_iterator(
               in_repository("common/fibloop/" + layer))) {
        std::istringstream source(file.is_regular_file() ? read_file(file) : "");
        const std::string start = "#include <fibloop/";
        for (std::string line; std::getline(source, line);) {
          EXPECT_THAT(line, Not(ContainsRegex("^#include <(service|capstone|fibbench|bench)/")))
              << file;
          if (!line.starts_with(start)) continue;
          const auto used =
              line.substr(start.size(), line.find_first_of("/.", start.size()) - start.size());
          EXPECT_THAT(allowed, Contains(used)) << file << ": " << line;
        }
      }
    }
  }
}

}  // namespace
