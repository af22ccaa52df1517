#include <fibloop/sql/detail/placeholders.hpp>

#include <algorithm>
#include <charconv>

namespace fibloop::sql::detail {
namespace {

/// Follows the parentheses, to know whether the innermost pair holds a list of columns' values.
class Parentheses {
 public:
  /// Call it for each token in turn.
  void pass(const Tokens& tokens, int at) {
    if (tokens[at].is("(")) {
      const int subject = tokens[at - 2].is("NOT") ? at - 3 : at - 2;
      const bool in_list = tokens[at - 1].is("IN") && tokens[subject].is_name();
      open_.push_back(in_list || (open_.empty() && after_values_));
    } else if (tokens[at].is(")")) {
      if (!open_.empty()) open_.pop_back();
    } else if (open_.empty() && !tokens[at].is(",")) {
      after_values_ = tokens[0].is_one_of("INSERT WITH") && tokens[at].is("VALUES");
    }
  }

  bool hold_column_values() const { return !open_.empty() && open_.back(); }

 private:
  std::vector<bool> open_;
  bool after_values_ = false;  // Among the rows of an INSERT.
};

Position position_of(const Tokens& tokens, int at, const Parentheses& parentheses) {
  const Token before = tokens[at - 1];
  const Token after = tokens[at + 1];
  const bool stands_alone = after.text.empty() || after.is_one_of(", ) ;") || after.is_name();
  const bool equals_column = before.is_one_of("= <> !=") && tokens[at - 2].is_name();
  const bool listed = parentheses.hold_column_values() && before.is_one_of("( ,");
  if (stands_alone && (equals_column || listed)) return Position::column_value;
  const bool tested =
      after.is("IS") && tokens[tokens[at + 2].is("NOT") ? at + 3 : at + 2].is("NULL");
  return tested && before.is_one_of("( , SELECT WHERE WHEN AND OR") ? Position::null_test
                                                                    : Position::expression;
}

/// The number in a placeholder of PostgreSQL's own kind, such as $2. Zero for any other token.
std::size_t number_in(Token token) {
  std::uint16_t number = 0;
  if (token.text.starts_with('$')) {
    std::from_chars(token.text.begin() + 1, token.text.end(), number);
  }
  return number;
}

}  // namespace

NumberedText number_placeholders(const Statement& statement) {
  const Tokens& tokens = statement.tokens;
  NumberedText numbered;
  Parentheses parentheses;
  std::size_t highest_written = 0;
  const char* copied_up_to = statement.text.begin();
  for (int at = 0; at < tokens.size(); ++at) {
    const Token token = tokens[at];
    parentheses.pass(tokens, at);
    highest_written = std::max(highest_written, number_in(token));
    if (!token.text.starts_with('?')) continue;

    numbered.text.append(copied_up_to, token.text.begin());
    copied_up_to = token.text.end();
    if (token.is("??")) {
      numbered.text += '?';
    } else {
      numbered.positions.push_back(position_of(tokens, at, parentheses));
      // Without the spaces, LIMIT? would become one name.
      numbered.text += " $" + std::to_string(numbered.positions.size()) + ' ';
    }
  }
  numbered.text.append(copied_up_to, statement.text.end());
  numbered.positions.resize(std::max(numbered.positions.size(), highest_written),
                            Position::expression);
  return numbered;
}

}  // namespace fibloop::sql::detail
