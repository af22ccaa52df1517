// The WebSocket decoder, with no connection.

#include <gtest/gtest.h>

#include <common/fibloop/websocket/decode_in_pieces.hpp>
#include <common/fibloop/websocket/masked.hpp>

namespace {
using namespace fibloop;
using namespace std::string_literals;
using namespace support;
using websocket::detail::Opcode;

TEST(WebSocketFrames, MessagesOfEverySizeClassDecodeHoweverTheyAreSplit) {
  const std::string medium(126, 'm');
  const std::string large(65'536, 'l');
  const std::string bytes = masked(0x81, "") + masked(0x01, "\xc3") + masked(0x89, "?") +
                            masked(0x80, "\xa9") + masked(0x82, medium) + masked(0x82, large);
  const std::vector<websocket::detail::Frame> wanted{{Opcode::text, ""},
                                                     {Opcode::ping, "?"},
                                                     {Opcode::text, "\xc3\xa9"},
                                                     {Opcode::binary, medium},
                                                     {Opcode::binary, large}};
  for (const std::size_t size : {1, 2, 3, 5, 7, 13, 4096, 100'000}) {
    const auto frames = decode_in_pieces(bytes, size, large.size());
    EXPECT_TRUE(frames == wanted) << "in pieces of " << size;
  }
}

// Text is unmasked and checked a word at a time, so try every size and place around a few words.
TEST(WebSocketFrames, AByteThatIsNotAsciiIsNoticedWhereverItStands) {
  using Frames = std::vector<websocket::detail::Frame>;
  const Frames refusal{{Opcode::close, websocket::detail::close_payload(1007)}};
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN";
  for (std::size_t size = 1; size <= letters.size(); ++size) {
    const Frames good{{Opcode::text, letters.substr(0, size)}};
    EXPECT_TRUE(decode_in_pieces(masked(0x81, good[0].payload), 100, 100) == good) << size;
    for (std::size_t at = 0; at < size; ++at) {
      std::string bad = good[0].payload;
      bad[at] = '\x80';
      EXPECT_TRUE(decode_in_pieces(masked(0x81, bad), 100, 100) == refusal) << size << ' ' << at;
      EXPECT_THROW(websocket::detail::require_text(bad), std::invalid_argument);
    }
  }
}

TEST(WebSocketFrames, EachFaultGivesItsCodeHoweverItIsSplit) {
  using websocket::detail::close_payload;
  const std::vector<std::pair<std::string, int>> cases{
      {masked(0x88, close_payload(1012)), 1012},  // These three are no faults.
      {masked(0x88, close_payload(1013)), 1013},
      {masked(0x88, close_payload(4999) + "\xc3\xa9"), 4999},
      {masked(0x88, "a"), 1002},
      {masked(0x88, close_payload(999)), 1002},
      {masked(0x88, close_payload(1015)), 1002},
      {masked(0x88, close_payload(1000) + "\xc3"), 1007},
      {masked(0x89, std::string(126, 'x')), 1002},
      {masked(0x8b, ""), 1002},
      {masked(0x01, "a") + masked(0x81, "b"), 1002},
      {"\x82\xfe\0\1mask"s, 1002},  // A size that is written longer than it need be.
      {"\x82\xff\xff\xff\xff\xff\xff\xff\xff\xffmask", 1009},
      {masked(0x81, "a\xe2\x82"), 1007},
      {masked(0x81, "\xc0\xaf"), 1007},
      {masked(0x01, "\xed\xa0"), 1007},  // It can only become a surrogate, so do not wait for more.
      {masked(0x01, "\xf4") + masked(0x00, "\x90"), 1007}};
  for (const auto& [bytes, code] : cases) {
    for (std::size_t size = 1; size <= bytes.size(); ++size) {
      const auto frames = decode_in_pieces(bytes, size, 1000);
      ASSERT_EQ(frames.size(), 1U) << testing::PrintToString(bytes);
      EXPECT_EQ(frames[0].opcode, Opcode::close);
      EXPECT_EQ(frames[0].payload.substr(0, 2), close_payload(code))
          << testing::PrintToString(bytes);
    }
  }
}

}  // namespace
