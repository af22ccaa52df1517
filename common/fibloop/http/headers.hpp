// The header fields of a request or a response.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include <fibloop/util/text.hpp>

namespace fibloop::http {

namespace detail {
class HeadParser;
}

struct Field {
  std::string_view name{};
  std::string_view value{};
};

/// Names match whatever their case, and order is kept. Spaces and tabs around a value are no part
/// of it. Views last until the next change.
class Headers {
 public:
  class Iterator {
   public:
    explicit Iterator(std::string_view lines) : rest_(lines) {}
    Field operator*() const;
    void operator++() { rest_.remove_prefix(rest_.find('\n') + 1); }
    bool operator==(const Iterator& other) const { return rest_.size() == other.rest_.size(); }

   private:
    std::string_view rest_;
  };

  Headers() = default;
  Headers(std::initializer_list<Field> fields);

  /// Throws std::invalid_argument if the name is not a token, or the value has a line break or
  /// another control character. So no text can become a header of its own.
  void add(std::string_view name, std::string_view value);
  /// Like `add`, but it replaces any fields with that name.
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);
  void clear() { lines_.clear(); }

  /// The first value with that name.
  std::optional<std::string_view> get(std::string_view name) const;
  /// Whether a comma-separated field has this item, as in "Connection: keep-alive, Upgrade".
  bool lists(std::string_view name, std::string_view item) const;

  Iterator begin() const { return Iterator(lines_); }
  static Iterator end() { return Iterator({}); }

 private:
  friend class detail::HeadParser;

  /// For a field that has been checked already.
  void append(std::string_view name, std::string_view value);

  std::string lines_;  // As in a head, "name: value\r\n" for each, so a request's are one copy.
};

using fibloop::same_ignoring_case;

namespace detail {

/// Whether the field says where a message or a connection ends, which is for this library to say.
bool is_framing(std::string_view name);

}  // namespace detail
}  // namespace fibloop::http
