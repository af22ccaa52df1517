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

/// Takes `name=value` or `name="value"` from a list of them with ";" between.
Field take_attribute(std::string_view& list) {
  const std::string_view name = trimmed(take_until(list, '='));
  list = trimmed(list);
  if (!list.starts_with('"')) return {name, trimmed(take_until(list, ';'))};
  const std::size_t quote = list.find('"', 1);
  if (quote == std::string_view::npos) refuse_multipart("a quote is not closed");
  const std::string_view value = list.substr(1, quote - 1);
  list.remove_prefix(quote + 1);
  if (!trimmed(take_until(list, ';')).empty()) refuse_multipart("a quote in a name must be %22");
  return {name, value};
}

std::optional<std::string_view> attribute(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    const Field candidate = take_attribute(list);
    if (same_ignoring_case(candidate.name, name)) return candidate.value;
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
  const std::optional<std::string_view> name = attribute(attributes, "name");
  if (!is_field || !name) refuse_multipart("a part needs Content-Disposition: form-data; name=");

  FormField field{.name = unescape_name(*name), .value = std::string(part)};
  const std::optional<std::string_view> filename = attribute(attributes, "filename");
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
  const std::string_view boundary = attribute(attributes, "boundary").value_or("");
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
