// TLS between our own two ends, and under the HTTP server against curl.

#include <fibloop/tls/tls.hpp>

#include <openssl/conf.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/ioctl.h>

#include <set>

#include <fibloop/http/server.hpp>
#include <support/net.hpp>

namespace {
using namespace fibloop;
using namespace std::chrono_literals;
using namespace support;
using testing::HasSubstr;

class Tls : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("openssl").empty()) GTEST_SKIP() << "needs openssl";
    certificate.emplace("DNS:good.test,IP:127.0.0.1");
  }

  tls::Identity identity() const { return {certificate->file, certificate->key_file}; }
  tls::Trust trust() const { return tls::Trust(certificate->file); }

  /// The client's end and the server's.
  Promise<std::tuple<Connection, Connection>> shake_hands(std::string host, tls::Trust trusted) {
    auto [near, far] = socket_pair();
    return all(tls::connect(std::move(near), std::move(host), std::move(trusted)),
               tls::accept(std::move(far), identity()));
  }

  VirtualClock clock;
  std::optional<Loop> loop{std::in_place};
  std::optional<Certificate> certificate;
};

TEST_F(Tls, OnlyATrustedCertificateForTheRightNameIsAccepted) {
  for (const char* host : {"good.test", "GOOD.test.", "127.0.0.1"}) {
    EXPECT_NO_THROW(result_of(shake_hands(host, trust()))) << host;
  }
  EXPECT_EQ(failure_of<tls::Error>(shake_hands("bad.test", trust())),
            "TLS handshake with \"bad.test\": hostname mismatch");
  EXPECT_THAT(failure_of<tls::Error>(shake_hands("127.0.0.2", trust())), HasSubstr("mismatch"));
  EXPECT_THAT(failure_of<tls::Error>(shake_hands("good.test", {})), HasSubstr("self-signed"));
  for (const char* host : {"", ".test"}) {
    EXPECT_THAT(failure_of<tls::Error>(shake_hands(host, trust())), HasSubstr("not a host name"));
  }
}

TEST_F(Tls, LinesAndThePeersAddressComeThroughItOnAUnixSocket) {
  Listener listener("unix:" + certificate->folder / "tls.sock");
  Connection near = result_of(connect(listener.address()));
  Connection far = result_of(listener.accept());
  auto ends = result_of(all(tls::connect(std::move(near), "good.test", trust()),
                            tls::accept(std::move(far), identity())));
  AsyncSocket client(std::move(std::get<0>(ends)));
  AsyncSocket server(std::move(std::get<1>(ends)));
  EXPECT_EQ(client.peer_address(), listener.address());

  const std::string several_records(50'000, 'x');
  client.write(several_records + "\r\nshort\ncut off");
  result_of(client.flush());
  client.stream().close();
  EXPECT_EQ(result_of(server.receive_line()), several_records);
  EXPECT_EQ(result_of(server.receive_line()), "short");
  EXPECT_THAT(failure_of<std::system_error>(server.receive_line()), HasSubstr("reset"));
}

TEST_F(Tls, CurlReachesAnHttpServerOnAUnixSocket) {
  if (find_program("curl").empty()) GTEST_SKIP() << "needs curl";
  http::Server server([](const http::Request& request) {
    return resolved(http::Response{.body = request.client.to_string()});
  });
  const std::string path = certificate->folder / "https.sock";
  server.listen(Listener("unix:" + path),
                [&](Connection client) { return tls::accept(std::move(client), identity()); });
  EXPECT_EQ(output_of({"curl", "-sS", "--noproxy", "*", "--unix-socket", path, "--cacert",
                       certificate->file, "https://good.test/"}),
            "unix:");
}

TEST_F(Tls, NoFailureIsLeftInOpenSslsQueueAndNoneFromThereIsTakenForOurs) {
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  std::array<char, 16> buffer{};
  ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);  // As another library might leave it.
  EXPECT_EQ(near->try_read(buffer), std::nullopt);

  auto [client, server] = socket_pair();
  const auto refused = tls::connect(std::move(client), "bad.test", trust());
  const auto accepted = tls::accept(std::move(server), identity());
  const auto left_behind = refused.on_settled([](const auto&) { return ::ERR_peek_error(); });
  EXPECT_EQ(result_of(left_behind), 0U);
  EXPECT_ANY_THROW(result_of(accepted));
  EXPECT_EQ(::ERR_peek_error(), 0U);
}

TEST_F(Tls, TheOldestVersionIsOnePointTwoOrTheSystemsIfThatIsNewer) {
  ::OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, nullptr);  // Or its first use would undo our file.
  const auto oldest_if_the_system_says = [&](const std::string& version) {
    const std::string file = certificate->folder / "openssl.cnf";
    write_file(file,
               "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nMinProtocol = " +
                   version);
    EXPECT_EQ(::CONF_modules_load_file(file.c_str(), nullptr, 0), 1);
    return std::set{SSL_CTX_get_min_proto_version(trust().context.get()),
                    SSL_CTX_get_min_proto_version(identity().context.get())};
  };
  EXPECT_THAT(oldest_if_the_system_says("TLSv1.3"), testing::ElementsAre(TLS1_3_VERSION));
  EXPECT_THAT(oldest_if_the_system_says("TLSv1"), testing::ElementsAre(TLS1_2_VERSION));
}

TEST_F(Tls, AHandlerAndItsSocketDoNotOutliveAClientThatHasEndedTls) {
  Deferred<http::Response> never;
  http::Server server([&](http::Request&) -> http::Reply { return never.promise(); });
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  server.serve(std::move(far));
  RawClient client(std::move(near));
  client.send("GET / HTTP/1.1\r\nHost: good.test\r\n\r\n");
  client.stream().end_output();
  run_until([&] { return !never.pending(); });
  result_of(server.shutdown());
}

TEST_F(Tls, AFileThatCannotBeUsedIsNamed) {
  const Certificate other("DNS:other.test");
  EXPECT_THAT([&] { tls::Identity(certificate->file, other.key_file); },
              testing::ThrowsMessage<tls::Error>(HasSubstr(other.key_file)));
  EXPECT_THAT([&] { tls::Trust(other.folder / "absent"); },
              testing::ThrowsMessage<tls::Error>(HasSubstr("absent\": No such file")));
}

TEST_F(Tls, EveryByteCrossesAFullPipeAndAHalfCloseAlsoWithSmallReads) {
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  const auto echo = Stream::open(std::move(far), {.read_size = 100});
  pipe(echo, echo);
  std::string bytes;
  for (int number = 0; number < 400'000; ++number) bytes += std::to_string(number);
  RawClient client(std::move(near));
  client.stream().write(bytes);
  client.stream().end_output();
  EXPECT_TRUE(client.read_to_end() == bytes);
}

TEST_F(Tls, TheEndMarkWaitsForRoom) {
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  std::size_t sent = 0;
  const auto has_room = [&, socket = far->number()] {
    int queued = 0;
    int room = 0;
    socklen_t size = sizeof room;
    ::ioctl(socket, TIOCOUTQ, &queued);
    ::getsockopt(socket, SOL_SOCKET, SO_SNDBUF, &room, &size);
    return queued < room;
  };
  while (has_room()) sent += far->try_write("x");
  far->shutdown_write();
  far.reset();
  EXPECT_EQ(RawClient(std::move(near)).read_to_end().size(), sent);
}

TEST_F(Tls, TheEndMarkIsGivenUpIfThePeerNeverMakesRoom) {
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  loop.emplace(LoopOptions{.clock = &clock});
  while (far->socket()->try_write("filler") > 0) continue;
  far->shutdown_write();
  far.reset();
  const std::size_t before = bench::open_descriptors(::getpid());
  loop->run();
  EXPECT_EQ(clock.elapsed(), 30s);
  EXPECT_EQ(bench::open_descriptors(::getpid()), before - 1);
}

TEST_F(Tls, AnEndWithoutTheMarkIsAnErrorAndWritingToItRaisesNoSignal) {
  auto [near, far] = result_of(shake_hands("good.test", trust()));
  far->socket()->shutdown_write();
  RawClient client(std::move(near));
  EXPECT_THAT([&] { client.read_to_end(); },
              testing::ThrowsMessage<std::system_error>(HasSubstr("without ending TLS")));
  run_a_while();
  EXPECT_THROW(far->try_write("x"), std::system_error);
}

TEST_F(Tls, ATimerKeepsTickingThroughASlowHandshake) {
  auto [near, far] = socket_pair();
  const tls::Identity server = identity();
  const tls::Trust trusted = trust();
  const Heartbeat heartbeat;
  const auto connected = tls::connect(std::move(near), "good.test", trusted);
  run_until([&] { return heartbeat.beats() >= 30; });
  EXPECT_TRUE(connected.pending());
  result_of(all(connected, tls::accept(std::move(far), server)));
  run_until([&] { return heartbeat.beats() >= 32; });
}

TEST_F(Tls, AHandshakeThatTimesOutOrIsCancelledClosesItsConnection) {
  auto [first, silent] = socket_pair();
  EXPECT_THROW(result_of(tls::accept(std::move(first), identity(), 20ms)), TimedOut);
  EXPECT_EQ(silent->socket()->try_read(), "");
  auto [second, other] = socket_pair();
  const auto accepted = tls::accept(std::move(second), identity());
  accepted.cancel();
  EXPECT_THROW(result_of(accepted), Cancelled);
  EXPECT_EQ(other->socket()->try_read(), "");
}

TEST_F(Tls, CurlReachesTheHttpServerPastClientsThatAreSilentOrSpeakPlainly) {
  if (find_program("curl").empty()) GTEST_SKIP() << "needs curl";
  http::Server server([](http::Request& request) { return http::Response{.body = request.body}; });
  const os::Address address = server.listen(Listener("0"), [own = identity()](Connection client) {
    return tls::accept(std::move(client), own);
  });
  RawClient silent(address);
  RawClient plain(address);
  plain.send("GET / HTTP/1.0\r\n\r\n");
  const std::string body(100'000, 'x');
  for (const char* version : {"1.2", "1.3"}) {
    EXPECT_TRUE(output_of({"curl", "-q", "-sS", "--noproxy", "*", "--cacert", certificate->file,
                           "--tls-max", version, "-d", body, "https://" + address.to_string()}) ==
                body);
  }
  result_of(server.shutdown());
  EXPECT_EQ(silent.read_to_end(), "");
}

}  // namespace
