// The jobs that the clients are compared on.

#include <bench/http/rows.hpp>

namespace bench {

std::vector<Row> client_rows(const Servers& servers, Seconds length, const std::vector<int>& core) {
  const std::string url = fmt::format("http://{}/plain", servers.nginx_plain.to_string());
  const auto fetch_with = [=](const char* program) {
    const Process client({{program, url, fmt::format("{}", length.count())}, core});
    return Run{std::stod(client.wait_for_line("replies a second: ", std::chrono::seconds(90)))};
  };
  return {{"HTTP client, 16 at once",
           {{"fibloop", [=] { return fetch_with(FIBLOOP_BIN_DIR "/http_client_fibloop"); }},
            {"Go", [=] { return fetch_with(FIBLOOP_BIN_DIR "/http_client_go"); }, 0.9}}}};
}

}  // namespace bench
