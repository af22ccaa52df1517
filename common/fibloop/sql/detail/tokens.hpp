// Cuts a statement into tokens, so that what stands in a string or a comment is never taken for
// SQL.
#pragma once

#include <string_view>
#include <vector>

namespace fibloop::sql::detail {

enum class Dialect { postgres, mysql };

/// A word, a quoted name, a string, a placeholder or a symbol. It views the statement's text.
struct Token {
  /// Whether it is this symbol or word, in any case. Give the word in capitals.
  bool is(std::string_view capitals) const;
  /// The same for a list of them, with a space after each but the last.
  bool is_one_of(std::string_view list) const;
  /// Whether it is a word or a quoted name. Keywords count as words.
  bool is_name() const;

  std::string_view text;
};

/// A statement's tokens, without its blanks and comments.
class Tokens {
 public:
  Tokens(std::string_view text, Dialect dialect);

  int size() const { return static_cast<int>(tokens_.size()); }
  /// Before the start and past the end there are empty tokens, so any token has neighbours.
  Token operator[](int index) const {
    return index >= 0 && index < size() ? tokens_[index] : Token{};
  }
  /// How many of them are this symbol or word.
  std::size_t count(std::string_view capitals) const;

 private:
  std::vector<Token> tokens_;
};

}  // namespace fibloop::sql::detail
