// The jobs that the clients are compared on.

#include <bench/http/bodies.hpp>
#include <bench/http/rows.hpp>

namespace bench {
namespace {

/// Makes a file that nginx serves and the clients can read, and returns its path.
std::string scratch_file(const std::string& name, std::string_view text) {
  std::string path = scratch_folder + '/' + name;
  std::ofstream(path) << text;
  return path;
}

/// 256 KiB of JSON, with a compressed copy beside it for nginx's gzip_static.
std::string make_records() {
  std::string text;
  for (std::size_t id = 0; text.size() < std::size_t{256} * 1024; ++id) {
    text += fmt::format(R"({{"id":{},"name":"user{}","score":{},"active":true}}{})", id,
                        id * 7919 % 10007, id * id % 997, '\n');
  }
  std::string path = scratch_file("records", text);
  const Process gzip({{"gzip", "--keep", "--force", path}});
  if (gzip.wait(std::chrono::seconds(30)) != 0)
    throw std::runtime_error("gzip failed: " + gzip.errors());
  return path;
}

}  // namespace

std::vector<Row> client_rows(const Servers& servers, Seconds length, const std::vector<int>& core) {
  const auto row = [&](const char* name, const std::string& url, const std::string& reply_file,
                       const std::vector<std::string>& options = {}, double share = brief_share) {
    const auto with = [&](const char* program) {
      std::vector<std::string> command{program, url, fmt::format("{}", length.count() * share),
                                       reply_file};
      command.insert(command.end(), options.begin(), options.end());
      return [command, core] {
        const Process client({command, core});
        return Run{std::stod(client.wait_for_line("replies a second: ", std::chrono::seconds(90)))};
      };
    };
    return Row{name,
               {{"fibloop", with(FIBLOOP_BIN_DIR "/http_client_fibloop")},
                {"Go", with(FIBLOOP_BIN_DIR "/http_client_go"), 0.9},
                {"libcurl", with(FIBLOOP_BIN_DIR "/http_client_libcurl")}}};
  };

  const std::string nginx = "http://" + servers.nginx_plain.to_string();
  const std::string uploads =
      "http://" + servers.ours.wait_for_line("uploads on ", std::chrono::seconds(10));
  const std::string hello = scratch_file("hello", short_body);
  return {row("HTTP client, 16 at once", nginx + "/plain", hello, {}, 1),
          row("HTTP client, Unix socket", "http://localhost/plain", hello,
              {"unix", servers.nginx_unix}),
          // nginx answers as if it had passed the request on, so that no proxy's speed is measured.
          row("HTTP client, by a proxy", nginx + "/plain", hello, {"proxy", nginx}),
          row("HTTP client, 256 KiB from gzip", nginx + "/records", make_records()),
          row("HTTP client, a 1 MiB upload", uploads,
              scratch_file("size", std::to_string(bulk_body.size())),
              {"upload", scratch_file("upload", bulk_body)})};
}

}  // namespace bench
