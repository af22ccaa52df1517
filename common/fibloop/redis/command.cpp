#include <fibloop/redis/command.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include <fibloop/util/text.hpp>

namespace fibloop::redis::detail {
namespace {

using namespace std::string_view_literals;

// These change what later commands mean, or break the rule of one reply for each command.
constexpr std::array unshareable{
    "AUTH"sv,        "HELLO"sv,        "MONITOR"sv,   "MULTI"sv,        "PSUBSCRIBE"sv,
    "PSYNC"sv,       "PUNSUBSCRIBE"sv, "QUIT"sv,      "REPLCONF"sv,     "RESET"sv,
    "SELECT"sv,      "SSUBSCRIBE"sv,   "SUBSCRIBE"sv, "SUNSUBSCRIBE"sv, "SYNC"sv,
    "UNSUBSCRIBE"sv, "WAIT"sv,         "WAITAOF"sv,   "WATCH"sv};

struct Special {
  std::string_view name;
  Kind kind{};
};

constexpr Kind taking{.takes = true};
constexpr Kind blocking{.blocks = true, .takes = true};

constexpr auto specials = std::to_array<Special>({
    {"BLMOVE", blocking},
    {"BLMPOP", blocking},
    {"BLPOP", blocking},
    {"BRPOP", blocking},
    {"BRPOPLPUSH", blocking},
    {"BZMPOP", blocking},
    {"BZPOPMAX", blocking},
    {"BZPOPMIN", blocking},
    {"GETDEL", taking},
    {"GETSET", taking},
    {"LMOVE", taking},
    {"LMPOP", taking},
    {"LPOP", taking},
    {"RPOP", taking},
    {"RPOPLPUSH", taking},
    {"SPOP", taking},
    {"ZMPOP", taking},
    {"ZPOPMAX", taking},
    {"ZPOPMIN", taking},
    // For these, the arguments have a say.
    {"CLIENT"},
    {"XREAD"},
    {"XREADGROUP", taking},  // A group's next read skips the messages that this one was given.
});

/// A quick hash of a command's name, which ignores its case.
constexpr std::uint8_t hash_of(std::string_view name) {
  if (name.empty()) return 0;
  constexpr int letter_bits = 31;
  return (name.front() & letter_bits) * 37 + (name.back() & letter_bits) * 11 + name.size();
}

/// Lets most commands pass without a search of the two lists above.
constexpr auto may_be_listed = [] {
  std::array<bool, 256> by_hash{};
  for (const std::string_view name : unshareable) by_hash[hash_of(name)] = true;
  for (const Special& special : specials) by_hash[hash_of(special.name)] = true;
  return by_hash;
}();

Kind look_up_kind(std::span<const Word> words) {
  const auto is_named = [name = words[0].text()](std::string_view capitals) {
    return same_ignoring_case(name, capitals);
  };
  if (std::ranges::any_of(unshareable, is_named) ||
      (is_named("CLIENT") && words.size() > 1 && same_ignoring_case(words[1].text(), "REPLY"))) {
    throw std::invalid_argument(std::string(words[0].text()) +
                                " cannot run on a shared connection: log in with the URL, "
                                "subscribe with Client::subscribe, and use EVAL for atomic steps");
  }
  const auto* const special = std::ranges::find_if(specials, is_named, &Special::name);
  if (special == specials.end()) return {};

  Kind kind = special->kind;
  if (special->name.starts_with("XREAD")) {
    const auto is_block = [](const Word& word) { return same_ignoring_case(word.text(), "BLOCK"); };
    kind.blocks = std::ranges::any_of(words, is_block);
  }
  return kind;
}

constexpr std::size_t longest_header = 1 + 20 + 2;

char* put_line_end(char* out) { return std::copy_n("\r\n", 2, out); }

inline char* put_header(char* out, char kind, std::size_t size) {
  out[0] = kind;
  if (size >= 10) return put_line_end(std::to_chars(out + 1, out + longest_header, size).ptr);
  out[1] = static_cast<char>('0' + size);
  return put_line_end(out + 2);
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
  return may_be_listed[hash_of(words[0].text())] ? look_up_kind(words) : Kind{};
}

}  // namespace fibloop::redis::detail
