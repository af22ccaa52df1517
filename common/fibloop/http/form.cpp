#include <fibloop/http/form.hpp>

#include <fmt/format.h>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/detail/multipart.hpp>
#include <fibloop/http/detail/urlencoded.hpp>

namespace fibloop::http {
namespace {

constexpr std::string_view urlencoded_type = "application/x-www-form-urlencoded";
constexpr std::string_view multipart_type = "multipart/form-data";
constexpr std::size_t usual_field_count = 16;

}  // namespace

Form::Form(const Request& request, std::size_t max_fields) {
  if (request.read)
    throw std::logic_error("a Form needs a whole body, but stream_body_if picked it");
  std::string_view attributes = request.headers.get("Content-Type").value_or("");
  const std::string_view type = detail::trimmed(detail::take_until(attributes, ';'));
  if (type.empty() && request.body.empty()) return;
  if (!same_ignoring_case(request.headers.get("Content-Encoding").value_or("identity"),
                          "identity")) {
    throw Refusal(415, "a form cannot be compressed", {{"Accept-Encoding", "identity"}});
  }

  fields_.reserve(usual_field_count);
  const auto add = [&](FormField&& field) {
    if (fields_.size() == max_fields) {
      throw Refusal(413, fmt::format("the form has more than {} fields", max_fields));
    }
    fields_.push_back(std::move(field));
  };
  if (same_ignoring_case(type, urlencoded_type)) {
    for (std::string_view rest = request.body; !rest.empty();) {
      const auto [name, value] = detail::take_pair(rest);
      if (name.empty() && value.empty()) continue;
      add({.name = detail::form_decode(name), .value = detail::form_decode(value)});
    }
  } else if (same_ignoring_case(type, multipart_type)) {
    detail::read_multipart(attributes, request.body, add);
  } else {
    throw Refusal(415, fmt::format("a form's Content-Type must be {} or {}", urlencoded_type,
                                   multipart_type));
  }
}

std::optional<std::string> Form::get(std::string_view name) const {
  const auto field = std::ranges::find(fields_, name, &FormField::name);
  if (field == fields_.end()) return std::nullopt;
  return field->value;
}

std::string Form::required(std::string_view name) const {
  std::optional<std::string> value = get(name);
  if (!value) throw Refusal(400, fmt::format("the form has no field {:?}", name));
  return std::move(*value);
}

std::vector<std::string> Form::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const FormField& field : fields_) {
    if (field.name == name) values.push_back(field.value);
  }
  return values;
}

std::optional<FormField> Form::file(std::string_view name) const {
  for (const FormField& field : fields_) {
    if (field.name == name && field.filename) return field;
  }
  return std::nullopt;
}

}  // namespace fibloop::http
