// An error that an HTTP server has answered is over, on one loop and on several.

#include <common/fibloop/loop/fixture.hpp>
#include <fibloop/fibloop.hpp>
#include <fibloop/http/server.hpp>

namespace runtime_test {
namespace {

http::Reply fail_or_work(const http::Request& request) {
  if (request.path == "/fail") throw std::runtime_error("the disk");
  if (request.path == "/break") {
    return http::Response{
        .read = [] { return rejected<std::string>(std::runtime_error("a piece")); }};
  }
  return sleep(100ms).then([] { return http::Response(); });
}

std::optional<std::string> status_of(http::Server& server, const std::string& path) {
  auto [near, far] = socket_pair();
  server.serve(std::move(far));
  AsyncSocket client(std::move(near));
  client.write("GET " + path + " HTTP/1.1\r\nHost: test\r\n\r\n");
  return client.read_line();
}

TEST(AnsweredErrors, AreLoggedWithTheirRequestAndNeitherFailTheProgramNorCancelAnotherLoop) {
  std::optional<std::string> other_loops_status;
  const auto serve = [&] {
    http::Server server(fail_or_work);
    if (loop_index() == 0) {
      EXPECT_EQ(status_of(server, "/fail?secret"), "HTTP/1.1 500 Internal Server Error");
      status_of(server, "/break");
    } else {
      other_loops_status = status_of(server, "/work");
    }
    await(server.shutdown());
  };
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(run_on_every_core(serve, {.loops = 2}));
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "error in GET \"/fail\": the disk\nerror in GET \"/break\": a piece\n");
  EXPECT_EQ(other_loops_status, "HTTP/1.1 200 OK");
}

}  // namespace
}  // namespace runtime_test
