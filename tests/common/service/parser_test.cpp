// Requests and the parser: examples, then properties over random streams.

#include <cstdlib>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <fibloop/os/socket.hpp>
#include <service/fibonacci.hpp>
#include <service/request_parser.hpp>

namespace parser_test {
namespace {

using namespace service;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Request too_long{.fault = Fault::too_long};

Fault fault_of(std::string_view line) { return parse_request(line, 45).value().fault; }

TEST(Fibonacci, MatchesTheIterativeDefinition) {
  std::uint64_t current = 0;
  std::uint64_t next = 1;
  for (int n = 0; n <= 30; ++n) {
    EXPECT_EQ(fibonacci(n), current);
    EXPECT_EQ(fibonacci_unless(n, [] { return false; }), current);
    current = std::exchange(next, current + next);
  }
}

TEST(Request, EachKindOfBadLineHasItsFault) {
  for (const char* line : {"abc", "+", "-", "++1", "+ 1", "1 2", "1e1", "0x1", "1,5", "٣"}) {
    EXPECT_EQ(fault_of(line), Fault::not_a_number) << line;
  }
  for (const char* line : {"1.5", ".5", "10.0"}) EXPECT_EQ(fault_of(line), Fault::fraction) << line;
  for (const char* line : {"46", "4294967297", "18446744073709551617"}) {
    EXPECT_EQ(fault_of(line), Fault::too_large) << line;
  }
  EXPECT_EQ(fault_of("-1"), Fault::negative);
}

TEST(Parser, ALineMayHave1024BytesBesidesItsEnding) {
  const std::string longest = std::string(1023, '0') + "7";
  EXPECT_THAT(RequestParser().feed(longest + "\n" + longest + "\r\n0" + longest + "\n"),
              ElementsAre(Request{7}, Request{7}, too_long));
}

TEST(Parser, ALongLineIsRefusedBeforeItEndsAndOnlyOnce) {
  RequestParser parser;
  EXPECT_THAT(parser.feed(std::string(1025, 'x')), ElementsAre(too_long));
  EXPECT_THAT(parser.feed(std::string(4000, 'x')), IsEmpty());
  EXPECT_THAT(parser.feed("x\n5\n"), ElementsAre(Request{5}));
}

TEST(Parser, NoBytesEndTheInputAndItsLastLine) {
  RequestParser parser;
  EXPECT_THAT(parser.feed("+3"), IsEmpty());
  EXPECT_FALSE(parser.finished());
  EXPECT_THAT(parser.feed(""), ElementsAre(Request{3}));
  EXPECT_TRUE(parser.finished());
}

TEST(Parser, ReadFramingDoesNotCutANumberWhereTheBufferFilled) {
  RequestParser parser({.framing = Framing::read});
  EXPECT_THAT(parser.feed("3"), ElementsAre(Request{3}));
  EXPECT_THAT(parser.feed(std::string(fibloop::os::Socket::read_size - 1, '\n') + "3"), IsEmpty());
  EXPECT_THAT(parser.feed("0"), ElementsAre(Request{30}));
}

class ParserProperty : public testing::Test {
 protected:
  // Set RC_PARAMS yourself to try other seeds.
  ParserProperty() { ::setenv("RC_PARAMS", "seed=12021 max_success=500", 0); }

  /// Fragments that meet the parser's edges often: numbers, endings, and lines near the limit.
  static std::string random_stream() {
    const std::vector<std::string> fragments{"\n",
                                             "\n",
                                             "\r\n",
                                             "\r",
                                             " ",
                                             "+",
                                             "-",
                                             ".",
                                             "0",
                                             "1",
                                             "9",
                                             {'\0'},
                                             "\xff",
                                             std::string(max_line_size - 2, '0'),
                                             std::string(max_line_size, ' ')};
    std::string stream;
    for (const int pick : *rc::gen::arbitrary<std::vector<std::uint8_t>>()) {
      stream += fragments[pick % fragments.size()];
    }
    return stream;
  }

  /// The replies to `stream` when it arrives in reads of these sizes, over and over.
  static std::string replies(std::string_view stream, const std::vector<std::size_t>& sizes) {
    RequestParser parser({.max_n = 20});
    std::string text;
    for (std::size_t read = 0; !parser.finished(); ++read) {
      const std::string_view bytes = stream.substr(0, sizes[read % sizes.size()]);
      stream.remove_prefix(bytes.size());
      for (const Request& request : parser.feed(bytes)) text += reply_to(request);
    }
    return text;
  }
};

TEST_F(ParserProperty, AnySplitOfAStreamGivesTheSameReplies) {
  EXPECT_TRUE(rc::check([] {
    const std::string stream = random_stream();
    std::vector<std::size_t> sizes{1};
    for (const std::size_t pick : *rc::gen::arbitrary<std::vector<std::uint8_t>>()) {
      sizes.push_back(1 + pick * pick / 32);
    }
    const std::string whole = replies(stream, {stream.size()});
    RC_ASSERT(replies(stream, sizes) == whole);
    RC_ASSERT(replies(stream, {1}) == whole);
  }));
}

TEST_F(ParserProperty, NothingBeforeANewlineChangesTheRepliesAfterIt) {
  EXPECT_TRUE(rc::check([] {
    const std::string first = random_stream() + '\n';
    const std::string second = random_stream();
    RC_ASSERT(replies(first + second, {700}) == replies(first, {700}) + replies(second, {700}));
  }));
}

}  // namespace
}  // namespace parser_test
