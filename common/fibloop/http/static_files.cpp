#include <fibloop/http/static_files.hpp>

#include <fibloop/http/detail/confined_folder.hpp>
#include <fibloop/http/detail/content_type.hpp>
#include <fibloop/http/detail/date_text.hpp>
#include <fibloop/http/detail/file_body.hpp>
#include <fibloop/http/detail/preconditions.hpp>
#include <fibloop/io/async_socket.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/work/detail/file_pools.hpp>

namespace fibloop::http {
namespace {

using detail::ByteRange;
using detail::FoundFile;
using fibloop::detail::FilePools;

/// Up to here, copying a file costs less than handing it to a thread for sendfile.
constexpr std::uint64_t largest_small_file = std::uint64_t{128} * 1024;

/// A name has one spelling, so that "//private" or "/a/../private" cannot get round a route that
/// guards "/private". It may end with a slash.
bool may_be_served(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) return false;
  while (!name.empty()) {
    const std::string_view segment = name.substr(0, name.find('/'));
    if (segment.empty() || (segment.starts_with('.') && segment != ".well-known")) return false;
    name.remove_prefix(std::min(segment.size() + 1, name.size()));
  }
  return true;
}

/// To a router or a proxy it is part of a name, and to the kernel it would be a separator.
bool has_encoded_slash(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  return path.find("%2F") != std::string_view::npos || path.find("%2f") != std::string_view::npos;
}

Refusal no_such_file() { return {404, "no such file"}; }

/// What is hidden, outside the folder or no regular file looks just like what is not there.
[[noreturn]] void refuse_file(std::error_code error, std::string_view name) {
  // The kernel says "try again" if something was renamed while it followed a link through "..".
  if (os::is_exhaustion(error) || error == std::errc::resource_unavailable_try_again) {
    throw Refusal(503, "this file cannot be opened just now", {{"Retry-After", "1"}});
  }
  switch (error.value()) {
    case EACCES:
    case EPERM:
      throw Refusal(403, "this file may not be read");
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
    case EXDEV:
    case ENXIO:
    case ENODEV:
      throw no_such_file();
    default:
      throw std::system_error(error, fmt::format("serve the file {:?}", name));
  }
}

/// A page's relative links need its folder's address to end with a slash. The Location is relative,
/// so it is right behind a proxy, and can name no other site.
Response redirect_to_folder(const Request& request) {
  const std::string folder = request.path.substr(request.path.rfind('/') + 1);
  const std::string query =
      request.target.substr(std::min(request.target.find('?'), request.target.size()));
  return {.status = 301, .headers = {{"Location", percent_encode(folder) + '/' + query}}};
}

/// A small file that is in memory goes out with the head, in one write.
void set_body(Response& response, os::Descriptor file, ByteRange range) {
  if (range.size <= largest_small_file) {
    std::string whole(range.size, '\0');
    if (fibloop::detail::read_cached(file, whole, static_cast<off_t>(range.offset)) == range.size) {
      response.body = std::move(whole);
      return;
    }
  }
  response.length = range.size;
  response.read = detail::FileBody(std::move(file), range);
}

Response file_response(const Request& request, std::string_view name, FoundFile found,
                       const StaticOptions& options) {
  if (found.error) refuse_file(found.error, name);
  if (found.is_index && !request.path.ends_with('/')) return redirect_to_folder(request);

  const detail::Validators validators(found.status);
  const std::uint64_t size = found.status.st_size;
  Response response;
  response.headers.add("ETag", validators.etag);
  response.headers.add("Cache-Control", "no-cache");
  if (detail::check_preconditions(request.headers, validators) == detail::Copy::still_good) {
    response.status = 304;
  } else {
    response.headers.add("Content-Type",
                         detail::content_type(found.is_index ? "index.html" : name));
    response.headers.add("X-Content-Type-Options", "nosniff");
    thread_local detail::DateText date;
    response.headers.add("Last-Modified", date.of(validators.modified));
    response.headers.add("Accept-Ranges", "bytes");
    if (request.method == "HEAD") {
      response.length = size;
    } else if (const auto range = detail::wanted_range(request.headers, validators, size)) {
      response.status = 206;
      response.headers.add("Content-Range", fmt::format("bytes {}-{}/{}", range->offset,
                                                        range->offset + range->size - 1, size));
      set_body(response, std::move(found.file), *range);
    } else {
      set_body(response, std::move(found.file), {0, size});
    }
  }
  for (const Field field : options.headers) response.headers.remove(field.name);
  for (const Field field : options.headers) response.headers.add(field.name, field.value);
  return response;
}

}  // namespace

StaticFiles::StaticFiles(const std::filesystem::path& folder, StaticOptions options)
    : folder_(std::make_shared<detail::ConfinedFolder>(folder)),
      options_(std::make_shared<StaticOptions>(std::move(options))) {}

Promise<Response> StaticFiles::operator()(const Request& request) const {
  if (has_encoded_slash(request.target)) return rejected<Response>(no_such_file());
  if (!request.parameters.empty()) return serve(request, request.parameters.back().value);
  const std::string_view path = request.path;
  return serve(request, path.starts_with('/') ? path.substr(1) : path);
}

Promise<Response> StaticFiles::serve(const Request& request, std::string_view name) const try {
  if (request.method != "GET" && request.method != "HEAD") {
    throw Refusal(405, "a file can only be read", {{"Allow", "GET, HEAD"}});
  }
  if (!may_be_served(name)) throw no_such_file();
  if (std::optional<FoundFile> found = folder_->find_cached(name)) {
    return resolved(file_response(request, name, std::move(*found), *options_));
  }
  return FilePools::of_this_loop()
      .pieces.submit([folder = folder_, name = std::string(name)] { return folder->find(name); })
      .then([&request, name = std::string(name), options = options_](FoundFile found) {
        return file_response(request, name, std::move(found), *options);
      });
} catch (const std::exception&) {
  return rejected<Response>(std::current_exception());
}

BodySource body_from(Connection connection) {
  return [input = AsyncSocket(std::move(connection))]() mutable { return input.receive(); };
}

}  // namespace fibloop::http
