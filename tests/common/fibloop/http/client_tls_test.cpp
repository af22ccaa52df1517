// Which servers the HTTP client believes.

#include <openssl/err.h>

#include <common/fibloop/http/client_fixture.hpp>
#include <fibloop/tls/tls.hpp>

namespace client_tests {
namespace {

TEST_F(HttpClientAndNginx, HttpsRefusesAWrongNameAndAnUntrustedCertificate) {
  const std::string good = fmt::format("https://good.test:{}/count", secure);
  EXPECT_EQ(result_of(client.get(good)).body, "GET good.test 1");
  EXPECT_THAT(
      failure_of<http::ClientError>(client.get(fmt::format("https://bad.test:{}/", secure))),
      HasSubstr("hostname mismatch"));
  EXPECT_THAT(failure_of<http::ClientError>(http::Client({.dns = names.options()}).get(good)),
              HasSubstr("self-signed"));
}

/// An https server whose certificate an intermediate authority has signed, and a root that one's.
class BothTlsClients : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("openssl").empty()) GTEST_SKIP() << "needs openssl";
    issue("root", "");
    issue("middle", "root");
    issue("server", "middle");
    write_file(folder / "chain", read_file(folder / "server") + read_file(folder / "middle"));
    const tls::Identity identity(folder / "chain", folder / "server.key");
    address = server.listen(Listener("0"), [identity](Connection client) {
      return tls::accept(std::move(client), identity);
    });
  }

  void issue(const std::string& name, const std::string& signer) const {
    std::vector<std::string> command{"openssl",
                                     "req",
                                     "-x509",
                                     "-newkey",
                                     "ec",
                                     "-pkeyopt",
                                     "ec_paramgen_curve:P-256",
                                     "-nodes",
                                     "-subj",
                                     "/O=" + name,
                                     "-addext",
                                     "subjectAltName=IP:127.0.0.1",
                                     "-out",
                                     folder / name,
                                     "-keyout",
                                     folder / (name + ".key")};
    if (!signer.empty()) {
      command.insert(command.end(), {"-CA", folder / signer, "-CAkey", folder / (signer + ".key")});
    }
    output_of(command);
  }

  std::string url() const { return "https://" + address->to_string(); }

  /// How many of the two clients get through.
  int accepted_by(const std::string& authority_file = "") const {
    const tls::Trust trust = authority_file.empty() ? tls::Trust() : tls::Trust(authority_file);
    const auto succeeds = [](auto promise) {
      return outcome_of([&] { result_of(std::move(promise)); }).ok() ? 1 : 0;
    };
    return succeeds(tls::connect(result_of(connect(*address)), "127.0.0.1", trust)) +
           succeeds(http::Client({.authority_file = authority_file}).get(url()));
  }

  Loop loop;
  TemporaryFolder folder;
  http::Server server{[](http::Request& request) -> http::Reply {
    if (request.path == "/") return http::Response();
    return sleep(1h).then([] { return http::Response(); });
  }};
  std::optional<os::Address> address;
};

TEST_F(BothTlsClients, TrustTheSameCertificates) {
  const Variable no_file("SSL_CERT_FILE", std::nullopt);
  const Variable no_folder("SSL_CERT_DIR", std::nullopt);
  EXPECT_EQ(accepted_by(), 0);
  for (const char* name : {"root", "middle", "server"})
    EXPECT_EQ(accepted_by(folder / name), 2) << name;
  {
    const Variable file("SSL_CERT_FILE", folder / "root");
    EXPECT_EQ(accepted_by(), 2);
    const Certificate other("DNS:other.test");
    EXPECT_EQ(accepted_by(other.file), 0);
  }
  write_file(folder / "trusted/root.pem", read_file(folder / "root"));
  output_of({"openssl", "rehash", folder / "trusted"});
  const Variable trusted("SSL_CERT_DIR", folder / "trusted");
  EXPECT_EQ(accepted_by(), 2);

  const Variable absent("SSL_CERT_FILE", folder / "absent");
  EXPECT_THAT(failure_of<http::ClientError>(http::Client().get(url())), HasSubstr("absent"));
}

TEST_F(BothTlsClients, ARefusalArrivesEvenIfTheUploadThenFails) {
  const tls::Identity identity(folder / "chain", folder / "server.key");
  for (const std::string scheme : {"http", "https"}) {
    Listener listener("0");
    Deferred<std::string> piece;
    const auto response =
        http::Client({.authority_file = folder / "root"})
            .fetch({.url = scheme + "://" + listener.address().to_string(),
                    .method = "PUT",
                    .read = [&] { return (piece = Deferred<std::string>()).promise(); }});
    Connection peer = result_of(listener.accept());
    if (scheme == "https") peer = result_of(tls::accept(std::move(peer), identity));
    result_of(readable(peer->number()));

    // The client has a piece to write before the loop can tell it of the answer.
    peer->try_write("HTTP/1.1 413 Too Large\r\n\r\n");
    peer->try_write("no");
    peer->socket()->shutdown_write();
    peer.reset();
    piece.resolve(std::string(mebibyte, 'x'));
    EXPECT_EQ(result_of(response).body, "no") << scheme;
  }
}

TEST_F(BothTlsClients, ACloseEndsABodyEvenWithoutTheEndOfTlsButAResetDoesNot) {
  const tls::Identity identity(folder / "chain", folder / "server.key");
  const auto body_before = [&](bool reset) {
    Listener listener("0");
    const auto response = http::Client({.authority_file = folder / "root"})
                              .get("https://" + listener.address().to_string());
    RawClient peer(result_of(tls::accept(result_of(listener.accept()), identity)));
    peer.read_through("\r\n\r\n");
    peer.send("HTTP/1.0 200 OK\r\n\r\nall");
    peer.stream().flush();
    peer.stream().transport()->socket()->reset_on_close(reset);
    peer.stream().close();
    return result_of(response).body;
  };
  EXPECT_EQ(body_before(/*reset=*/false), "all");
  EXPECT_THROW(body_before(/*reset=*/true), http::ClientError);
}

TEST_F(BothTlsClients, AHandshakeThatFailsLeavesNoErrorInOpenSslsQueue) {
  // Our own server would empty the queue, so the peer is one that does not speak TLS.
  Listener listener("0");
  const http::Client client({.authority_file = folder / "root"});
  const auto refused = client.get("https://" + listener.address().to_string());
  RawClient peer(result_of(listener.accept()));
  peer.send("HTTP/1.1 400 Bad Request\r\n\r\n");
  EXPECT_THROW(result_of(refused), http::ClientError);
  EXPECT_EQ(::ERR_peek_error(), 0U);

  const auto cancelled = client.get("https://" + listener.address().to_string());
  RawClient silent(result_of(listener.accept()));
  silent.read_through("\x16");  // The handshake has begun.
  cancelled.cancel();
  EXPECT_THROW(result_of(cancelled), Cancelled);
  EXPECT_EQ(::ERR_peek_error(), 0U);
}

}  // namespace
}  // namespace client_tests
