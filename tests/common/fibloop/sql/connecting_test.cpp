// Finding a server, trusting it, and keeping the connection.

#include <csignal>

#include <support/keepalive.hpp>

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, NamingTheCertificatesToTrustTurnsTheChecksOn) {
  const std::string trust = "?sslrootcert=" + server->certificate();
  EXPECT_EQ(one(sql::Pool(server->url("localhost") + trust).query("SELECT 1")), 1);
  EXPECT_THROW(await(sql::Pool(server->url() + trust).query("SELECT 1")), sql::ConnectFailed);
}

TEST_F(Sql, OnlyOnThisMachineIsAServerTakenOnTrust) {
  EXPECT_EQ(one(sql::Pool(server->url()).query("SELECT 1")), 1);
  const std::string elsewhere = server->url("127.1");  // Loopback, by a name that does not say so.
  EXPECT_THAT(error_of<sql::ConnectFailed>(sql::Pool(elsewhere).query("SELECT 1")).what(),
              HasSubstr("sslrootcert=FILE"));
  EXPECT_EQ(one(sql::Pool(elsewhere + "?sslmode=prefer").query("SELECT 1")), 1);
  if (!postgres) return;
  for (const char* detour : {"?hostaddr=127.1", "?host=/nowhere,127.1"}) {
    EXPECT_THROW(await(sql::Pool(server->url() + detour).query("SELECT 1")), sql::ConnectFailed);
  }
}

TEST_F(Sql, TlsChecksTheServersCertificateAndName) {
  const std::string verify = "?sslmode=verify-full&sslrootcert=" + server->certificate();
  const sql::Pool secure(server->url("localhost") + verify, {.connections = 1});
  const std::string cipher = either("SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
                                    "SELECT variable_value FROM information_schema.session_status"
                                    " WHERE variable_name = 'SSL_CIPHER'");
  EXPECT_THAT(one<std::string>(secure.query(cipher)), HasSubstr("TLS"));
  const std::string bytes = all_bytes(5'000'000);
  EXPECT_TRUE(round_trip(secure, either("BYTEA", "LONGBLOB"), sql::Bytes{bytes}) == bytes);

  const Promise<sql::Result> slow = nap(secure, 60);
  ASSERT_TRUE(naps_become(1));  // So it does not block the loop either.
  slow.cancel();
  EXPECT_TRUE(naps_become(0));

  EXPECT_THROW(await(sql::Pool(server->url() + verify).query("SELECT 1")), sql::ConnectFailed);
  EXPECT_THROW(
      await(sql::Pool(server->url("localhost") + "?sslmode=verify-full").query("SELECT 1")),
      sql::ConnectFailed);
}

TEST_F(Sql, AHostFromTheEnvironmentIsCheckedLikeOneInTheUrl) {
  if (!postgres) GTEST_SKIP() << "only libpq reads the environment";
  for (const char* variable : {"PGHOST", "PGHOSTADDR"}) {
    ::setenv(variable, "127.1", 1);
    EXPECT_THROW(await(sql::Pool(server->url("")).query("SELECT 1")), sql::ConnectFailed);
    EXPECT_EQ(one(sql::Pool(server->url("") + "?sslmode=prefer").query("SELECT 1")), 1);
    ::setenv(variable, "127.0.0.1", 1);
    EXPECT_EQ(one(sql::Pool(server->url("")).query("SELECT 1")), 1);
    ::unsetenv(variable);
  }
}

TEST_F(Sql, AFirstHostThatIsSilentOrRefusesIsPassedOver) {
  const os::Socket mute = os::Socket::listen(os::Address::parse("127.0.0.1:0"), 8);
  const os::Socket refusing = bench::reserve_port();
  for (const os::Socket* first : {&mute, &refusing}) {
    const sql::Pool two_hosts(server->url(first->local_address().to_string() + ",127.0.0.1"));
    EXPECT_EQ(one(two_hosts.query("SELECT 1")), 1);
  }
}

TEST_F(Sql, AUnixSocketIsGivenAsAnOptionOrAsTheHost) {
  std::string as_host;
  for (const char byte : server->socket_path()) as_host += fmt::format("%{:02X}", byte);
  const std::string origin = either(
      "SELECT COALESCE(client_addr::text, 'localhost') FROM pg_stat_activity"
      " WHERE pid = pg_backend_pid()",
      "SELECT host FROM information_schema.processlist WHERE id = CONNECTION_ID()");
  EXPECT_THAT(one<std::string>(pool.query(origin)), HasSubstr("127.0.0.1"));
  pool = sql::Pool(server->socket_url());  // To MariaDB it is another account, with its own naps.
  for (const std::string& address : {server->socket_url(), server->url(as_host)}) {
    const sql::Pool local(address);
    EXPECT_EQ(one<std::string>(local.query(origin)), "localhost");
    const std::string bytes = all_bytes(1'000'000);
    EXPECT_TRUE(round_trip(local, either("BYTEA", "LONGBLOB"), sql::Bytes{bytes}) == bytes);

    const auto slow = nap(local, 60);
    ASSERT_TRUE(naps_become(1));
    slow.cancel();
    EXPECT_THROW(await(slow), Cancelled);
    EXPECT_TRUE(naps_become(0));
  }
  const sql::Pool astray(server->socket_url() + "-missing");
  EXPECT_THAT(error_of<sql::ConnectFailed>(astray.query("SELECT 1")).what(), HasSubstr("-missing"));
}

TEST_F(Sql, AConnectionThatOpensTooLateForOneCallerServesTheNext) {
  const sql::Pool cold(url());
  server->process().signal(SIGSTOP);
  EXPECT_THROW(await(timeout(cold.execute("INSERT INTO users VALUES (1, 'a')"), 20ms)), TimedOut);
  server->process().signal(SIGCONT);
  loop.run();

  std::string told;
  trace::set_hook([&](const trace::Event& event) { told += trace::describe(event); });
  EXPECT_EQ(one(cold.query("SELECT COUNT(*) FROM users")), 0);
  EXPECT_THAT(told, Not(HasSubstr("connect to the database")));
  await(single.query("SELECT 1"));
  EXPECT_THAT(told, HasSubstr("connect to the database"));
  trace::set_hook(nullptr);
}

TEST_F(Sql, AServerWithAutocommitOffStillCommitsEachStatement) {
  if (postgres) GTEST_SKIP() << "PostgreSQL has no such setting";
  const sql::Pool admin(admin_url());
  await(admin.execute_script("SET GLOBAL autocommit = 0"));
  const os::ScopeExit restore([&] { await(admin.execute_script("SET GLOBAL autocommit = 1")); });
  const sql::Pool fresh(url());
  for (int id = 0; id < 2; ++id) {
    EXPECT_EQ(one(fresh.query("SELECT COUNT(*) FROM users")), id);
    await(fresh.execute("INSERT INTO users VALUES (?, 'a')", id));
  }
  EXPECT_EQ(users(), 2);
}

TEST_F(Sql, TheKernelWatchesAnIdleConnection) {
  EXPECT_THAT(support::keepalive_seconds_to(server->port()),
              testing::AllOf(Not(testing::IsEmpty()), testing::Each(30)));
}

}  // namespace sql_test
