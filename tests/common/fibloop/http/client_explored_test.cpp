// Explores the waiting calls of the resolver, of TLS and of the HTTP client, alone and in races.
// The explorer itself looks for tasks and descriptors that are left behind.

#include <common/fibloop/http/client_fixture.hpp>
#include <fibloop/tls/tls.hpp>
#include <support/explore.hpp>

namespace client_tests {
namespace {

std::string read_to_end(AsyncSocket& socket) {
  std::string all;
  for (std::string piece; !(piece = socket.read()).empty();) all += piece;
  return all;
}

/// Waits for the work alone, or in a race against a timer that never wins.
template <typename T>
T alone_or_in_a_race(Trial& trial, Promise<T> work) {
  if (trial.pick(2) == 0) return await(std::move(work));
  return std::get<0>(await(select(std::move(work), sleep(1h))));
}

TEST(ExploredClients, ALookUpAndAConnectByNameLeaveNothingBehind) {
  explore_fully([](Trial& trial) {
    MockNameServer names;
    names.keep_answering({2, 1});  // The first address refuses.
    const Listener listener("0");
    await(trial.spawn([&] {
      EXPECT_EQ(alone_or_in_a_race(trial, dns::resolve("a.test", 80, names.options())).size(), 2U);
      const Connection connection = alone_or_in_a_race(
          trial, dns::connect("a.test", listener.address().port(), names.options()));
      EXPECT_EQ(connection->peer_address(), listener.address());
    }));
  });
}

class ExploredTls : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("openssl").empty()) GTEST_SKIP() << "needs openssl";
    certificate.emplace("DNS:good.test");
  }

  Loop loop;  // For the command that makes the certificate.
  std::optional<Certificate> certificate;
};

TEST_F(ExploredTls, AHandshakeThatIsCancelledAtEitherEndFailsAtTheOther) {
  const tls::Identity identity(certificate->file, certificate->key_file);
  const tls::Trust trust(certificate->file);
  for (const bool explores_client : {true, false}) {
    const auto shake_hands = [&](Connection plain, bool as_client) {
      return as_client ? tls::connect(std::move(plain), "good.test", trust)
                       : tls::accept(std::move(plain), identity);
    };
    explore_fully([&](Trial& trial) {
      auto [near, far] = socket_pair();
      const Promise<std::string> heard = spawn([&, plain = std::move(far)]() mutable {
        AsyncSocket socket(await(shake_hands(std::move(plain), !explores_client)));
        return read_to_end(socket);
      });
      bool sent = false;
      await(trial.spawn([&, plain = std::move(near)]() mutable {
        AsyncSocket socket(
            alone_or_in_a_race(trial, shake_hands(std::move(plain), explores_client)));
        socket.write("hello");
        sent = true;
      }));
      const Outcome<std::string> outcome = outcome_of([&] { return await(heard); });
      EXPECT_EQ(outcome.value.value_or(""), sent ? "hello" : "");
      EXPECT_FALSE(is_error<TimedOut>(outcome.error));
    });
  }
}

/// Adds the rest of a body, in a select loop whose other input often wins.
void read_rest(Trial& trial, http::BodySource& read, std::string& body) {
  while (true) {
    await(sleep(trial.pick(2) * 2ms));  // So that a piece may be ready.
    const auto event = await(select(trial.pick(2) == 0 ? resolved() : sleep(3ms), read()));
    if (event.index() == 0) continue;
    if (std::get<1>(event).empty()) return;
    body += std::get<1>(event);
  }
}

/// A body of these pieces.
http::BodySource pieces(std::deque<std::string> left) {
  return [left = std::move(left)]() mutable {
    const std::string next = left.empty() ? "" : left.front();
    if (!left.empty()) left.pop_front();
    return sleep(1ms).then([next] { return std::string(next); });
  };
}

/// A server that keeps the body of each POST, and a client with one connection to it.
struct Site {
  http::Response respond(const http::Request& request) {
    if (request.path == "/moved") return {.status = 307, .headers = {{"Location", "/"}}};
    if (request.path == "/pieces") return {.read = pieces({"one ", "two ", "three"})};
    bodies.push_back(request.body);
    return {.body = request.body};
  }

  std::vector<std::string> bodies;
  http::Server server{[this](http::Request& request) { return respond(request); }};
  std::string url = "http://" + server.listen("0").to_string();
  http::Client client{{.max_connections_per_host = 1}};
};

TEST(ExploredClients, ACancelledRequestRunsOnceAtMostAndTheNextGetsItsOwnResponse) {
  explore_fully([](Trial& trial) {
    Site site;
    const auto post = [&](std::string_view path, std::string body) {
      return site.client.fetch(
          {.url = site.url + std::string(path), .method = "POST", .body = std::move(body)});
    };
    Promise<http::Response> bystander;
    const bool bystander_goes_first = trial.pick(2) == 0;
    if (bystander_goes_first) bystander = post("/", "other");
    const Promise<bool> finished = trial.spawn(
        [&] { EXPECT_EQ(alone_or_in_a_race(trial, post("/moved", "mine")).body, "mine"); });
    yield();
    if (!bystander_goes_first) bystander = post("/", "other");

    EXPECT_EQ(await(bystander).body, "other");
    const int least = await(finished) ? 1 : 0;
    EXPECT_EQ(await(post("/", "last")).body, "last");
    await(site.server.shutdown());
    EXPECT_THAT(std::ranges::count(site.bodies, "mine"), testing::AnyOf(least, 1));
    EXPECT_EQ(std::ranges::count(site.bodies, "other"), 1);
  });
}

TEST(ExploredClients, AnUploadThatIsCancelledIsNeverTakenForAWholeOne) {
  explore_fully([](Trial& trial) {
    Site site;
    await(trial.spawn([&] {
      await(site.client.fetch({.url = site.url, .method = "POST", .read = pieces({"a", "b"})}));
    }));
    await(site.server.shutdown());
    EXPECT_THAT(site.bodies, testing::Each("ab"));
  });
}

TEST(ExploredClients, ACancelledReadOfADownloadLeavesTheRestInOrder) {
  explore_fully([](Trial& trial) {
    Site site;
    std::optional<http::Response> response;
    std::string body;
    const auto download = [&] {
      if (!response) response = await(site.client.open({.url = site.url + "/pieces"}));
      read_rest(trial, response->read, body);
    };
    if (!await(trial.spawn(download))) download();
    EXPECT_EQ(body, "one two three");
  });
}

TEST(ExploredClients, ACancelledReadOfAStreamedRequestLeavesTheRestInOrder) {
  explore_fully([](Trial& trial) {
    const auto echo = [&](http::Request& request) {
      return spawn([&] {
        std::string body;
        const auto read = [&] { read_rest(trial, request.read, body); };
        if (!await(trial.spawn(read))) read();
        return http::Response{.body = body};
      });
    };
    http::Server server(echo, {.stream_body_if = [](const auto& /*request*/) { return true; }});
    const http::Response response =
        await(http::Client().fetch({.url = "http://" + server.listen("0").to_string(),
                                    .method = "POST",
                                    .read = pieces({"one ", "two ", "three"})}));
    EXPECT_EQ(response.body, "one two three");
  });
}

}  // namespace
}  // namespace client_tests
