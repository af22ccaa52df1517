#include <fibloop/http/detail/pattern.hpp>

#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http::detail {
namespace {

constexpr Alphabet parameter_alphabet("_-");

Segment parse_segment(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) {
    return {Segment::Kind::literal, std::string(text)};
  }
  const std::string_view name = text.substr(1, text.size() - 2);
  if (!name.ends_with("...")) return {Segment::Kind::parameter, std::string(name)};
  return {Segment::Kind::wildcard, std::string(name.substr(0, name.size() - 3))};
}

}  // namespace

std::vector<Segment> parse_pattern(std::string_view pattern) {
  const auto require = [pattern](bool holds, std::string_view rule) {
    if (!holds) throw std::invalid_argument(fmt::format("bad route {:?}: {}", pattern, rule));
  };
  const auto lacks = [](std::string_view text, std::string_view bytes) {
    return text.find_first_of(bytes) == std::string_view::npos;
  };
  require(pattern.starts_with('/'), "it must start with /");
  require(lacks(pattern, "?#"), "it must be a path alone; use request.query for the rest");
  require(lacks(pattern, "%"), "write it without percent-encoding");
  require(pattern.find("//") == std::string_view::npos, "it has an empty segment");
  require(span_of_text(pattern) == pattern.size() && trimmed(pattern) == pattern,
          "it has a control character, or ends in a space");

  std::vector<Segment> segments;
  std::set<std::string> names;
  for (std::string_view rest = pattern; !rest.empty();) {
    const auto& [kind, text] = segments.emplace_back(parse_segment(take_segment(rest)));
    if (kind == Segment::Kind::literal) {
      // Other routers write ":id", "<id>" or "*", which must not pass for literals.
      require(lacks(text, "{}<>*") && !text.starts_with(':'),
              "a parameter is a whole segment, written {name}, or {name...} for all the rest");
      require(text != "." && text != "..", "no path has a . or .. segment");
    } else {
      require(parameter_alphabet.spells(text), "a parameter's name is letters, digits, _ and -");
      require(names.insert(text).second, "two parameters have the same name");
      require(kind != Segment::Kind::wildcard || rest.empty(), "{name...} must come last");
    }
  }
  return segments;
}

}  // namespace fibloop::http::detail
