// fibloop's client for `make compare-http`; see client_job.hpp.

#include <fibloop/http/client.hpp>

#include <bench/http/client_job.hpp>
#include <fibloop/async.hpp>

namespace bench {
namespace {

using namespace fibloop;

http::ClientRequest request_for(const ClientJob& job) {
  if (job.upload.empty()) return {.url = job.url};
  auto next_piece = [rest = std::string_view(job.upload)]() mutable {
    const std::string_view piece = rest.substr(0, std::size_t{64} * 1024);
    rest.remove_prefix(piece.size());
    return resolved(std::string(piece));
  };
  return {.url = job.url, .method = "PUT", .read = next_piece, .length = job.upload.size()};
}

void fetch(ClientJob& job) {
  const http::Client client({.proxy = job.proxy, .unix_socket = job.unix_socket});
  const auto keep_fetching = [&] {
    while (true) {
      const http::Response reply = await(client.fetch(request_for(job)));
      if (!job.take_reply(reply.status, reply.body)) return;
    }
  };
  std::vector<Promise<>> tasks(ClientJob::at_once);
  for (Promise<>& task : tasks) task = spawn(keep_fetching);
  await(all(std::move(tasks)));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_client({argv + 1, argv + argc},
                           [](bench::ClientJob& job) { fibloop::run([&] { bench::fetch(job); }); });
}
