// A command as its words, and as the bytes that go to the server.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace fibloop::redis {

/// A number, or a view of any bytes.
class Word {
 public:
  Word(const std::convertible_to<std::string_view> auto& bytes) : bytes_(bytes) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number> && (!std::same_as<Number, char>)
  Word(Number number) {
    std::to_chars_result written{.ptr = nullptr, .ec = std::errc::value_too_large};
    if constexpr (std::floating_point<Number>) {
      // Where Redis wants an integer, it takes 100000 but not 1e+05.
      written = std::to_chars(digits_.begin(), digits_.end(), number, std::chars_format::fixed);
    }
    if (written.ec != std::errc{}) written = std::to_chars(digits_.begin(), digits_.end(), number);
    digit_count_ = written.ptr - digits_.begin();
  }

  std::string_view text() const {
    return digit_count_ > 0 ? std::string_view(digits_.data(), digit_count_) : bytes_;
  }

 private:
  std::string_view bytes_;
  std::array<char, 32> digits_;
  std::size_t digit_count_ = 0;
};

namespace detail {

/// The bytes, in `buffer`, which grows if it must. Each word goes with its length, so none needs
/// quoting.
std::string_view encode(std::span<const Word> words, std::string& buffer);

struct Kind {
  bool blocks = false;  ///< The server may hold it back, and all that follow it on its connection.
  bool takes = false;   ///< It takes an item, which would be lost if nobody read its reply.
};

/// Throws std::invalid_argument for one that would disturb the connection's other users.
Kind kind_of(std::span<const Word> words);

}  // namespace detail
}  // namespace fibloop::redis
