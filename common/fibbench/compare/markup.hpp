// Plain text inside HTML or SVG.
#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

namespace bench {

inline std::string escaped(std::string_view text) {
  std::string markup;
  for (const char byte : text) {
    markup += byte == '<'   ? "&lt;"
              : byte == '&' ? "&amp;"
              : byte == '"' ? "&quot;"
                            : std::string(1, byte);
  }
  return markup;
}

/// An element around plain text. `kind` is its class.
inline std::string element(std::string_view name, std::string_view text,
                           std::string_view kind = "") {
  const std::string attribute = kind.empty() ? "" : fmt::format(" class=\"{}\"", kind);
  return fmt::format("<{0}{1}>{2}</{0}>", name, attribute, escaped(text));
}

}  // namespace bench
