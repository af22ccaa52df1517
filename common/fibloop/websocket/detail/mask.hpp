// Takes the mask off a client's payload.
#pragma once

#include <bit>
#include <cstring>

#include <fibloop/util/text.hpp>

namespace fibloop::websocket::detail {

/// The four bytes that a client has XORed its payload with, over and over.
class Mask {
 public:
  Mask() = default;
  explicit Mask(const char* bytes) { std::memcpy(&bytes_, bytes, sizeof bytes_); }

  /// The mask of what follows `count` bytes of the payload.
  Mask after(std::size_t count) const {
    const int bits = 8 * static_cast<int>(count % sizeof bytes_);
    Mask turned;
    turned.bytes_ = std::rotr(bytes_, std::endian::native == std::endian::little ? bits : -bits);
    return turned;
  }

  /// Writes the plain bytes to `out`, and returns whether they are all ASCII.
  bool remove(std::string_view masked, char* out) const {
#ifdef __x86_64__
    const bool is_long = masked.size() >= 256;
    if (is_long && __builtin_cpu_supports("avx2")) return remove_with_avx2(masked, out);
#endif
    return remove_by_words(masked, out);
  }

 private:
#ifdef __x86_64__
  /// The same code, compiled for registers that are twice as wide as every such processor has.
  [[gnu::target("avx2")]] bool remove_with_avx2(std::string_view masked, char* out) const {
    return remove_by_words(masked, out);
  }
#endif

  [[gnu::always_inline]] bool remove_by_words(std::string_view masked, char* out) const {
    std::uint64_t bits = 0;
    if (masked.size() < sizeof bits) {
      for (std::size_t at = 0; at < masked.size(); ++at) {
        bits |= after(at).remove_from<std::uint8_t>(&masked[at], out + at);
      }
      return is_ascii(bits);
    }
    // The compiler widens this loop further. The last word may overlap the one before.
    const std::size_t last = masked.size() - sizeof bits;
    const Mask mask = *this;  // A copy, which the compiler knows that `out` cannot change.
    for (std::size_t at = 0; at < last; at += sizeof bits) {
      bits |= mask.remove_from<std::uint64_t>(&masked[at], out + at);
    }
    return is_ascii(bits | after(last).remove_from<std::uint64_t>(&masked[last], out + last));
  }

  template <typename Word>
  Word remove_from(const char* masked, char* out) const {
    const std::uint64_t twice = std::uint64_t{bytes_} << 32 | bytes_;
    Word mask = 0;
    Word word = 0;
    std::memcpy(&mask, &twice, sizeof mask);
    std::memcpy(&word, masked, sizeof word);
    word ^= mask;
    std::memcpy(out, &word, sizeof word);
    return word;
  }

  std::uint32_t bytes_ = 0;
};

}  // namespace fibloop::websocket::detail
