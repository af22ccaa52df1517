#include <fibloop/http/detail/multipart.hpp>

#include <cstring>

#include <fmt/format.h>

#include <fibloop/http/detail/characters.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t longest_boundary = 70;  // RFC 2046, section 5.1.1.

[[noreturn]] void refuse_multipart(std::string_view fault) {
  throw Refusal(400, fmt::format("not valid multipart/form-data: {}", fault));
}

/// Takes the text up to and with `mark`, and returns it without that.
std::string_view take_through(std::string_view& text, std::string_view mark) {
  // Unlike string_view::find, this takes linear time whatever a client puts in a file.
  const void* const found = ::memmem(text.data(), text.size(), mark.data(), mark.size());
  if (found == nullptr) refuse_multipart("it ends before its closing boundary");
  const std::string_view before = text.substr(0, static_cast<const char*>(found) - text.data());
  text.remove_prefix(before.size() + mark.size());
  return before;
}

/// Whether a quoted value may end before this text.
bool ends_attribute(std::string_view rest) {
  return trimmed(rest).empty() || trimmed(rest).starts_with(';');
}

/// Takes the rest of a quoted value, if it has a \" in it, as Go and older curls write a quote.
std::optional<std::string> take_with_escapes(std::string_view& list) {
  std::string value;
  std::size_t at = 0;
  for (; at < list.size() && list[at] != '"'; ++at) {
    if (list[at] == '\\' && at + 1 < list.size()) ++at;
    value += list[at];
  }
  const bool has_quote = value.find('"') != std::string::npos;
  if (!has_quote || at == list.size() || !ends_attribute(list.substr(at + 1))) return std::nullopt;
  list.remove_prefix(at + 1);
  return value;
}

/// Takes the rest of a quoted value as browsers write it, where a backslash is only a backslash.
std::string take_up_to_quote(std::string_view& list) {
  if (list.find('"') == std::string_view::npos) refuse_multipart("a quote is not closed");
  const std::string_view value = take_until(list, '"');
  if (!ends_attribute(list)) refuse_multipart("a quote in a name must be %22");
  return std::string(value);
}

/// Takes `value` or `"value"`, and the ";" after it.
std::string take_value(std::string_view& list) {
  list = trimmed(list);
  if (!list.starts_with('"')) return std::string(trimmed(take_until(list, ';')));
  list.remove_prefix(1);
  std::optional<std::string> value = take_with_escapes(list);
  if (!value) value = take_up_to_quote(list);
  take_until(list, ';');
  return std::move(*value);
}

/// From a list of `name=value` with ";" between.
std::optional<std::string> attribute(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    const std::string_view candidate = trimmed(take_until(list, '='));
    std::string value = take_value(list);
    if (same_ignoring_case(candidate, name)) return value;
  }
  return std::nullopt;
}

/// In a name, browsers and curl escape these three bytes and no others, not even "%" or "\".
std::string unescape_name(std::string_view text) {
  std::string name;
  for (auto mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    const std::string_view escape = text.substr(mark, 3);
    const char byte = escape == "%22" ? '"' : escape == "%0D" ? '\r' : escape == "%0A" ? '\n' : '%';
    name.append(text.substr(0, mark)).push_back(byte);
    text.remove_prefix(mark + (byte == '%' ? 1 : 3));
  }
  name += text;
  return name;
}

/// A path would let the client choose the folder that a careless handler writes to.
std::string without_folders(std::string_view path) {
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  return name.empty() || name == "." || name == ".." ? "unnamed" : unescape_name(name);
}

struct PartHead {
  std::string_view disposition;
  std::string_view content_type;
};

PartHead take_part_head(std::string_view& part) {
  PartHead head;
  while (!part.empty()) {
    std::string_view line = take_until(part, '\n');
    if (!line.ends_with('\r') || span_of_text(line) + 1 != line.size()) {
      refuse_multipart("a part's header has a control character, or does not end in CRLF");
    }
    line.remove_suffix(1);
    if (line.empty()) break;
    const std::string_view name = take_until(line, ':');
    if (!token_alphabet.spells(name)) refuse_multipart("a part has a bad header");
    if (same_ignoring_case(name, "Content-Disposition")) head.disposition = line;
    if (same_ignoring_case(name, "Content-Type")) head.content_type = trimmed(line);
    if (same_ignoring_case(name, "Content-Transfer-Encoding") &&
        (same_ignoring_case(trimmed(line), "base64") ||
         same_ignoring_case(trimmed(line), "quoted-printable"))) {
      refuse_multipart("send a part as it is, with no Content-Transfer-Encoding");
    }
  }
  return head;
}

FormField read_part(std::string_view part) {
  auto [attributes, content_type] = take_part_head(part);
  const bool is_field = same_ignoring_case(trimmed(take_until(attributes, ';')), "form-data");
  const std::optional<std::string> name = attribute(attributes, "name");
  if (!is_field || !name) refuse_multipart("a part needs Content-Disposition: form-data; name=");

  FormField field{.name = unescape_name(*name), .value = std::string(part)};
  const std::optional<std::string> filename = attribute(attributes, "filename");
  const bool none_chosen = filename == "" && part.empty();
  if (filename && !none_chosen) {
    field.filename = without_folders(*filename);
    field.content_type = content_type;
  } else if (part.find('\0') != std::string_view::npos) {
    refuse_multipart("only a file can have a NUL");
  }
  return field;
}

}  // namespace

void read_multipart(std::string_view attributes, std::string_view body,
                    Function<void(FormField&&)> add) {
  const std::string boundary = attribute(attributes, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > longest_boundary) {
    refuse_multipart(
        fmt::format("its Content-Type needs a boundary of 1 to {} characters, which "
                    "fetch and curl add unless you set that header yourself",
                    longest_boundary));
  }
  const std::string delimiter = std::string("\r\n--").append(boundary);
  if (const std::string_view first = std::string_view(delimiter).substr(2);
      body.starts_with(first)) {
    body.remove_prefix(first.size());
  } else {
    take_through(body, delimiter);  // What comes before it means nothing.
  }
  while (!body.starts_with("--")) {
    if (!trimmed(take_through(body, "\r\n")).empty()) refuse_multipart("text follows a boundary");
    add(read_part(take_through(body, delimiter)));
  }
}

}  // namespace fibloop::http::detail
