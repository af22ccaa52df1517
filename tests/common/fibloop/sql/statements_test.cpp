// Parameters, results and the server's errors.

#include <cfloat>
#include <limits>

#include "fixture.hpp"

namespace sql_test {
namespace {

/// What comes back after `value` has been stored in a column of that type.
sql::Value round_trip(const sql::Pool& pool, const std::string& type, const sql::Value& value) {
  await(pool.execute("DROP TABLE IF EXISTS box"));
  await(pool.execute("CREATE TABLE box (content " + type + ")"));
  await(pool.execute("INSERT INTO box VALUES (?)", value));
  return await(pool.query("SELECT content FROM box")).rows.at(0)["content"];
}

std::string all_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t at = 0; at < size; ++at) bytes[at] = static_cast<char>(at + at / 256);
  return bytes;
}

Promise<std::string> name_of(sql::Pool pool, int id) {
  const sql::Result result = co_await pool.query("SELECT name FROM users WHERE id = ?", id);
  co_return result.rows.at(0)["name"].as<std::string>();
}

}  // namespace

TEST_F(Sql, OneCallServesChainsCoroutinesAndFibers) {
  const auto inserted = pool.execute("INSERT INTO users VALUES (?, ?)", 1, "Ada");
  const auto chained = inserted.then([&](std::uint64_t) { return name_of(pool, 1); });
  EXPECT_EQ(await(spawn([&] { return await(chained); })), "Ada");
}

TEST_F(Sql, AffectedRowsCountsWhatWasMatched) {
  EXPECT_EQ(await(pool.execute("INSERT INTO users VALUES (1, 'a'), (2, 'a'), (3, 'b')")), 3);
  EXPECT_EQ(await(pool.execute("UPDATE users SET name = ? WHERE id <= ?", "a", 2)), 2);
  EXPECT_EQ(await(pool.execute("SELECT * FROM users")), 3);
  EXPECT_EQ(await(pool.execute("DELETE FROM users WHERE id = ?", 9)), 0);
}

TEST_F(Sql, TextComesBackUnchanged) {
  for (const char* text : {"", " padded ", R"('); DROP TABLE users; -- "\' \\ \x41 ? $1 %s)",
                           "Zoë, 日本語, שלום, 🎉", "two\r\nlines", "NULL"}) {
    EXPECT_EQ(round_trip(single, "TEXT", text).as<std::string>(), text);
  }
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, BytesComeBackUnchanged) {
  for (const std::string& bytes :
       {std::string(), std::string("\\x41"), all_bytes(256), all_bytes(10'000'000)}) {
    EXPECT_TRUE(round_trip(single, either("BYTEA", "LONGBLOB"), bytes) == bytes) << bytes.size();
  }
}

TEST_F(Sql, ANulInTextIsKeptOrRefusedButNeverCutsIt) {
  const std::string text("a\0b", 3);
  if (postgres) {
    EXPECT_THROW(round_trip(single, "TEXT", text), std::invalid_argument);
  } else {
    EXPECT_TRUE(round_trip(single, "TEXT", text) == text);
  }
  const std::string statement = "DELETE FROM users" + std::string(1, '\0') + " WHERE id = 1";
  EXPECT_THROW(await(single.execute(statement)), std::invalid_argument);
}

TEST_F(Sql, NumbersComeBackUnchanged) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t number : {Limits::min(), std::int64_t{-1}, Limits::max()}) {
    EXPECT_TRUE(round_trip(single, "BIGINT", number) == number);
  }
  for (const double number : {0.1, -DBL_MAX, DBL_MIN}) {
    EXPECT_TRUE(round_trip(single, "DOUBLE PRECISION", number) == number);
  }
  const std::string widest = either("NUMERIC(20)", "BIGINT UNSIGNED");
  EXPECT_EQ(round_trip(single, widest, UINT64_MAX).as<std::uint64_t>(), UINT64_MAX);
}

TEST_F(Sql, OtherTypesHaveTheSameFormOnBothServers) {
  EXPECT_TRUE(round_trip(single, "BOOLEAN", true) == 1);
  EXPECT_TRUE(round_trip(single, "SMALLINT", -7) == -7);
  EXPECT_TRUE(round_trip(single, "INT", std::optional<int>()).is_null());
  EXPECT_TRUE(round_trip(single, "DECIMAL(30, 2)", "12345678901234567890.10") ==
              "12345678901234567890.10");
  EXPECT_TRUE(round_trip(single, "DATE", "2024-02-29") == "2024-02-29");
  EXPECT_TRUE(round_trip(single, either("TIMESTAMP(6)", "DATETIME(6)"),
                         "2024-02-29 23:59:58.123456") == "2024-02-29 23:59:58.123456");
}

TEST_F(Sql, AQuestionMarkInAStringOrACommentIsNoPlaceholder) {
  const auto row = await(pool.query("SELECT 'it''s ?' /* ? */, 1 + ? -- ?", 2)).rows.at(0);
  EXPECT_EQ(row[0].as<std::string>(), "it's ?");
  EXPECT_EQ(row[1].as<int>(), 3);
}

TEST_F(Sql, TheWrongNumberOfParametersIsRefused) {
  EXPECT_THAT(error_of<std::invalid_argument>(pool.query("SELECT 1 + ? + ?", 1)).what(),
              HasSubstr("2 placeholders, but got 1"));
}

TEST_F(Sql, ASecondStatementInTheTextIsRefused) {
  EXPECT_THROW(await(pool.execute("SELECT 1; DROP TABLE users")), sql::Error);
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, AnErrorHasTheServersCodeAndMessageAndKeepsTheConnection) {
  const int session = session_of(single);
  await(single.execute("INSERT INTO users VALUES (?, ?)", 1, "a"));
  const auto error =
      error_of<sql::Error>(single.execute("INSERT INTO users VALUES (?, ?)", 1, "b"));
  EXPECT_EQ(error.sqlstate, either("23505", "23000"));
  EXPECT_EQ(error.number, postgres ? 0 : 1062);
  EXPECT_THAT(error.what(), HasSubstr("uplicate"));
  EXPECT_THAT(error_of<sql::Error>(single.query("SELEKT")).sqlstate, testing::StartsWith("42"));
  EXPECT_EQ(await(single.execute("INSERT INTO users VALUES (?, ?)", 2, "b")), 1);
  EXPECT_EQ(session_of(single), session);
}

TEST_F(Sql, AnErrorAfterSomeRowsIsNoShortResult) {
  await(pool.execute("INSERT INTO users VALUES (1, 'a'), (2, 'b'), (3, 'b')"));
  const std::string twins = "SELECT (SELECT b.id FROM users b WHERE b.name = a.name) FROM users a";
  EXPECT_EQ(error_of<sql::Error>(single.query(twins)).sqlstate, "21000");
  await(pool.execute("DELETE FROM users WHERE id = 3"));
  EXPECT_EQ(await(single.query(twins)).rows.size(), 2);
}

TEST_F(Sql, AStatementStillWorksAfterItsTableHasChanged) {
  await(single.execute("INSERT INTO users VALUES (1, 'a')"));
  EXPECT_EQ(await(single.query("SELECT * FROM users")).rows.at(0).names().size(), 2);
  await(pool.execute("ALTER TABLE users ADD age INT DEFAULT 7"));
  EXPECT_EQ(await(single.query("SELECT * FROM users")).rows.at(0)["age"].as<int>(), 7);
}

TEST_F(Sql, AParameterFollowsItsColumnToANewType) {
  await(single.execute("CREATE TEMPORARY TABLE agents (code INT)"));
  await(single.execute("INSERT INTO agents VALUES (?)", 1));
  await(single.execute(
      either("ALTER TABLE agents ALTER code TYPE TEXT", "ALTER TABLE agents MODIFY code TEXT")));
  await(single.execute("INSERT INTO agents VALUES (?)", "007"));
  EXPECT_EQ(one<std::string>(single.query("SELECT MIN(code) FROM agents")), "007");
}

TEST_F(Sql, AValueIsNotAlteredByATypeThatAnotherProgramHasChanged) {
  const std::string insert = "INSERT INTO users (id) VALUES (?)";
  await(single.execute(insert, 1));
  await(pool.execute(either("ALTER TABLE users ALTER id TYPE VARCHAR(9)",
                            "ALTER TABLE users MODIFY id VARCHAR(9)")));
  await(single.execute(insert, "007"));
  EXPECT_EQ(one<std::string>(pool.query("SELECT id FROM users WHERE id <> '1'")), "007");
}

TEST_F(Sql, PreparedStatementsDoNotPileUpOnTheServer) {
  for (int n = 0; n < 350; ++n) ASSERT_EQ(one(single.query("SELECT " + std::to_string(n))), n);
  EXPECT_LE(one(single.query(either("SELECT COUNT(*) FROM pg_prepared_statements",
                                    "SELECT variable_value FROM information_schema.global_status"
                                    " WHERE variable_name = 'PREPARED_STMT_COUNT'"))),
            110);
}

TEST_F(Sql, AProcedureReturnsItsRowsAndANewRowItsId) {
  await(
      pool.execute(either("CREATE OR REPLACE PROCEDURE five(OUT n INT) LANGUAGE sql AS 'SELECT 5'",
                          "CREATE OR REPLACE PROCEDURE five() SELECT 5")));
  for (int call = 0; call < 2; ++call) {
    EXPECT_EQ(one(single.query(either("CALL five(NULL)", "CALL five()"))), 5);
  }
  await(single.execute("CREATE TEMPORARY TABLE notes (id SERIAL, n INT)"));
  EXPECT_EQ(await(single.query("INSERT INTO notes (n) VALUES (0)")).insert_id, postgres ? 0 : 1);
  EXPECT_EQ(one(single.query("INSERT INTO notes (n) VALUES (0) RETURNING id")), 2);
}

TEST_F(Sql, AStatementTakes65535ParametersAndNoMore) {
  await(pool.execute("DROP TABLE IF EXISTS bulk"));
  await(pool.execute("CREATE TABLE bulk (id INT, name TEXT, data " + either("BYTEA)", "BLOB)")));
  const std::string bytes("\0\\\xff", 3);
  const auto insert = [&](int rows) {
    std::string text = "INSERT INTO bulk VALUES ";
    std::vector<sql::Value> values;
    for (int id = 0; id < rows; ++id) {
      text += id == 0 ? "(?, ?, ?)" : ", (?, ?, ?)";
      values.insert(values.end(), {id, "name", bytes});
    }
    return single.query_with(text, values);
  };
  const int session = session_of(single);
  EXPECT_EQ(await(insert(21'845)).affected_rows, 21'845U);
  EXPECT_EQ(one<std::string>(pool.query("SELECT data FROM bulk WHERE id = 21844")), bytes);
  EXPECT_THAT([&] { await(insert(21'846)); },
              ThrowsMessage<std::exception>(HasSubstr(either("65,535", "too many placeholders"))));
  EXPECT_EQ(session_of(single), session);
}

TEST_F(Sql, AResultPastItsBoundIsRefusedWithoutBeingRead) {
  const sql::Pool small(plain_url(), {.connections = 1, .max_result_bytes = 1 << 20});
  const std::string count_up =
      either("SELECT generate_series(1, ?::bigint)", "SELECT seq FROM seq_1_to_9000000000 LIMIT ?");
  EXPECT_THROW(await(small.query(count_up, 9'000'000'000)), std::length_error);
  EXPECT_EQ(await(small.query(count_up, 5000)).rows.back()[0].as<int>(), 5000);
}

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

TEST_F(Sql, AParameterPastMysqlsPacketSizeIsAnErrorAndThePoolCarriesOn) {
  if (postgres) GTEST_SKIP() << "PostgreSQL has no such setting";
  const auto packet = one<std::size_t>(single.query("SELECT @@max_allowed_packet"));
  const auto length_of = [&](std::size_t size) {
    return single.query("SELECT LENGTH(?)", std::string(size, 'x'));
  };
  EXPECT_THROW(await(length_of(packet + 1)), sql::Error);
  EXPECT_EQ(one<std::size_t>(length_of(packet - 100)), packet - 100);
}

#ifdef FIBLOOP_HAS_POSTGRES
TEST(SqlHuge, AParameterOfAGibibyteIsRefusedWithoutACopy) {
  RecordProperty("memory_cap", 1024 + 512);
  const auto database = bench::Database::start("postgres");
  if (!database) GTEST_SKIP() << "needs postgresql";
  const Loop loop;
  const sql::Pool pool(database->url());
  EXPECT_THAT(
      error_of<std::invalid_argument>(pool.query("SELECT ?::text", std::string(1 << 30, 'x')))
          .what(),
      HasSubstr("under 1 GiB"));
  EXPECT_EQ(one(pool.query("SELECT 1")), 1);
}
#endif

TEST_F(Sql, TlsChecksTheServersCertificateAndName) {
  const std::string verify = "?sslmode=verify-full&sslrootcert=" + server->certificate();
  const sql::Pool secure(server->url("localhost") + verify, {.connections = 1});
  const std::string cipher = either("SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
                                    "SELECT variable_value FROM information_schema.session_status"
                                    " WHERE variable_name = 'SSL_CIPHER'");
  EXPECT_THAT(one<std::string>(secure.query(cipher)), HasSubstr("TLS"));
  const std::string bytes = all_bytes(5'000'000);
  EXPECT_TRUE(round_trip(secure, either("BYTEA", "LONGBLOB"), bytes) == bytes);

  const Promise<sql::Result> slow = nap(secure, 60);
  ASSERT_TRUE(naps_become(1));  // So it does not block the loop either.
  slow.cancel();
  EXPECT_TRUE(naps_become(0));

  EXPECT_THROW(await(sql::Pool(server->url() + verify).query("SELECT 1")), sql::ConnectFailed);
  EXPECT_THROW(
      await(sql::Pool(server->url("localhost") + "?sslmode=verify-full").query("SELECT 1")),
      sql::ConnectFailed);
}

}  // namespace sql_test
