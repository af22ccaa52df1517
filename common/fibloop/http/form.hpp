// The fields of an HTML form, from a request's body.
#pragma once

#include <fibloop/http/message.hpp>

namespace fibloop::http {

struct FormField {
  std::string name{};
  std::string value{};  ///< For a file, its bytes. Other values have no NUL.
  /// Set for a file: what the client calls it, without folders. It is never "", "." or "..".
  std::optional<std::string> filename{};
  std::string content_type{};  ///< What the client says that a file is.
};

/// Reads application/x-www-form-urlencoded, as from a plain form and `curl -d`, and
/// multipart/form-data, as from FormData and `curl -F`. It owns copies of what it has read.
class Form {
 public:
  /// Throws a Refusal: 415 for a body of another type, 400 for a malformed one, and 413 for too
  /// many fields. Throws std::logic_error for a request whose body is streamed.
  explicit Form(const Request& request, std::size_t max_fields = 1000);

  /// The first value with that name.
  std::optional<std::string> get(std::string_view name) const;
  /// Like `get`, but a missing field throws a Refusal with 400. The value may be empty.
  std::string required(std::string_view name) const;
  /// Every value with that name, as from a group of checkboxes.
  std::vector<std::string> all(std::string_view name) const;
  /// The first file with that name. Nothing if the user chose none.
  std::optional<FormField> file(std::string_view name) const;

  /// Every field, in the order in which they came.
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<FormField> fields_;
};

}  // namespace fibloop::http
