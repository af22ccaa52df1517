#include <fibloop/redis/command.hpp>

#include <algorithm>
#include <stdexcept>

namespace fibloop::redis::detail {
namespace {

using namespace std::string_view_literals;

// These change what later commands mean, or break the rule of one reply for each command.
constexpr std::array unshareable{
    "AUTH"sv,        "HELLO"sv,        "MONITOR"sv,   "MULTI"sv,        "PSUBSCRIBE"sv,
    "PSYNC"sv,       "PUNSUBSCRIBE"sv, "QUIT"sv,      "REPLCONF"sv,     "RESET"sv,
    "SELECT"sv,      "SSUBSCRIBE"sv,   "SUBSCRIBE"sv, "SUNSUBSCRIBE"sv, "SYNC"sv,
    "UNSUBSCRIBE"sv, "WAIT"sv,         "WAITAOF"sv,   "WATCH"sv};

constexpr std::array taking_at_once{"GETDEL"sv, "GETSET"sv,  "LMOVE"sv,     "LMPOP"sv,
                                    "LPOP"sv,   "RPOP"sv,    "RPOPLPUSH"sv, "SPOP"sv,
                                    "ZMPOP"sv,  "ZPOPMAX"sv, "ZPOPMIN"sv};

bool spells(std::string_view word, std::string_view capitals) {
  return std::ranges::equal(word, capitals, [](char any, char capital) {
    return any == capital || any == capital - 'A' + 'a';
  });
}

constexpr std::size_t longest_header = 1 + 20 + 2;

char* put_line_end(char* out) { return std::copy_n("\r\n", 2, out); }

char* put_header(char* out, char kind, std::size_t size) {
  *out = kind;
  return put_line_end(std::to_chars(out + 1, out + longest_header, size).ptr);
}

}  // namespace

std::string_view encode(std::span<const Word> words, std::string& buffer) {
  std::size_t room = longest_header;
  for (const Word& word : words) room += longest_header + word.text().size() + 2;
  if (buffer.size() < room) buffer.resize(room);
  char* out = put_header(buffer.data(), '*', words.size());
  for (const Word& word : words) {
    const std::string_view text = word.text();
    out = put_line_end(std::copy(text.begin(), text.end(), put_header(out, '$', text.size())));
  }
  return {buffer.data(), out};
}

Kind kind_of(std::span<const Word> words) {
  if (words.empty()) throw std::invalid_argument("a command needs at least one word");
  const auto is_named = [name = words[0].text()](std::string_view capitals) {
    return spells(name, capitals);
  };
  if (std::ranges::any_of(unshareable, is_named) ||
      (is_named("CLIENT") && words.size() > 1 && spells(words[1].text(), "REPLY"))) {
    throw std::invalid_argument(std::string(words[0].text()) +
                                " cannot run on a shared connection: log in with the URL, "
                                "subscribe with Client::subscribe, and use EVAL for atomic steps");
  }
  if (is_named("XREAD") || is_named("XREADGROUP")) {
    const auto is_block = [](const Word& word) { return spells(word.text(), "BLOCK"); };
    // A group's next read skips the messages that this one was given.
    return {.blocks = std::ranges::any_of(words, is_block),
            .takes = is_named("XREADGROUP") ? Takes::for_good : Takes::nothing};
  }
  if (std::ranges::any_of(taking_at_once, is_named)) return {.takes = Takes::for_good};

  const auto blocking = [](Takes takes) { return Kind{.blocks = true, .takes = takes}; };
  if (is_named("BLMOVE") || is_named("BRPOPLPUSH")) return blocking(Takes::for_good);
  if (is_named("BLPOP")) return blocking(Takes::list_head);
  if (is_named("BRPOP")) return blocking(Takes::list_tail);
  if (is_named("BLMPOP")) {  // Its side comes after its keys, which may have any name.
    const auto side = std::find_if(words.rbegin(), words.rend() - 1, [](const Word& word) {
      return spells(word.text(), "LEFT") || spells(word.text(), "RIGHT");
    });
    return blocking(spells(side->text(), "LEFT") ? Takes::list_head : Takes::list_tail);
  }
  if (is_named("BZPOPMIN") || is_named("BZPOPMAX") || is_named("BZMPOP")) {
    return blocking(Takes::scored_member);
  }
  return {};
}

}  // namespace fibloop::redis::detail
