// Files as HTTP bodies: a handler that serves a folder, and a body from any one open file.
#pragma once

#include <filesystem>

#include <fibloop/http/message.hpp>

namespace fibloop::http {

namespace detail {
class ConfinedFolder;
}

struct StaticOptions {
  /// Added to each file's response, in place of any field with the same name. The
  /// default Cache-Control is "no-cache": a browser keeps its copy, and asks if it is still good.
  Headers headers{};
};

/// A Handler that answers GET and HEAD with the files in a folder, which no path or symbolic link
/// can leave. It does content types, ranges, conditional requests and index.html. Names that start
/// with a dot are hidden, except for ".well-known". Any thread may use it.
///
///   routes.get("/static/{path...}", http::StaticFiles("public"));
class StaticFiles {
 public:
  /// Throws std::system_error if the folder cannot be opened.
  explicit StaticFiles(const std::filesystem::path& folder, StaticOptions options = {});

  /// Serves the file that the route's last parameter names, or else the request's path.
  Promise<Response> operator()(const Request& request) const;
  /// Serves the file with this name in the folder. The name may be anybody's text. What cannot be
  /// served rejects with a Refusal. The request must last until the promise settles.
  Promise<Response> serve(const Request& request, std::string_view name) const;

 private:
  std::shared_ptr<const detail::ConfinedFolder> folder_;
  std::shared_ptr<const StaticOptions> options_;
};

/// All the input of a connection, such as one from `open_file`, as a response's or an upload's
/// body.
BodySource body_from(Connection connection);

}  // namespace fibloop::http
