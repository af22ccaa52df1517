// Statements, results and the server's errors.

#include "fixture.hpp"

namespace sql_test {
namespace {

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

TEST_F(Sql, AQuestionMarkInAStringOrACommentIsNoPlaceholder) {
  const auto row = await(pool.query("SELECT 'it''s ?' /* ? */, 1 + ? -- ?", 2)).rows.at(0);
  EXPECT_EQ(row[0].as<std::string>(), "it's ?");
  EXPECT_EQ(row[1].as<int>(), 3);
}

TEST_F(Sql, TheWrongNumberOfParametersIsRefused) {
  EXPECT_THAT(error_of<std::invalid_argument>(pool.query("SELECT 1 + ? + ?", 1)).what(),
              HasSubstr("2 placeholders, but got 1"));
  await(pool.execute("INSERT INTO users VALUES (1, 'a')"));
  EXPECT_THAT(
      error_of<std::invalid_argument>(pool.query("DELETE FROM users WHERE name <> '?'", 1)).what(),
      HasSubstr("0 placeholders, but got 1"));
  EXPECT_EQ(users(), 1);
}

TEST_F(Sql, ASecondStatementInTheTextIsRefused) {
  EXPECT_THROW(await(pool.execute("SELECT 1; DROP TABLE users")), sql::Error);
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, AScriptRunsItsStatementsUpToTheFirstThatFails) {
  await(
      pool.execute_script("\xEF\xBB\xBF-- As an editor saved it.\r\nDROP TABLE IF EXISTS "
                          "log;\r\nCREATE TABLE log (line TEXT);\r\n"
                          "SELECT 1; INSERT INTO log VALUES ('what?;'); -- The end?\r\n"));
  EXPECT_EQ(one<std::string>(pool.query("SELECT line FROM log")), "what?;");
  await(pool.execute_script("\n"));
  await(pool.execute_script("-- Nothing yet.\n"));

  const std::string broken =
      "INSERT INTO users VALUES (1, 'a'); SELECT nothing; INSERT INTO users VALUES (2, 'a')";
  const sql::Transaction transaction = await(pool.begin());
  EXPECT_THAT(error_of<sql::Error>(transaction.execute_script(broken)).what(),
              HasSubstr("nothing"));
  EXPECT_THROW(await(transaction.commit()), sql::Error);
  EXPECT_EQ(users(), 0);
  EXPECT_THROW(await(pool.execute_script(broken)), sql::Error);
  EXPECT_EQ(users(), postgres ? 0 : 1);
}

TEST_F(Sql, AStatementThatAllowsNoTransactionAroundItRunsAlone) {
  if (!postgres) GTEST_SKIP() << "MySQL has none";
  await(pool.execute("VACUUM users"));
  await(pool.execute_script("VACUUM users;"));
  await(pool.execute("CREATE INDEX CONCURRENTLY by_name ON users (name) /*" +
                     std::string(9000, ' ') + "*/"));
  EXPECT_EQ(one(pool.query("SELECT COUNT(*) FROM pg_indexes WHERE indexname = 'by_name'")), 1);
}

TEST_F(Sql, AFailureAtTheCommitIsTheStatementsOwn) {
  if (!postgres) GTEST_SKIP() << "MySQL defers no check";
  await(pool.execute("ALTER TABLE users ADD UNIQUE (name) DEFERRABLE INITIALLY DEFERRED"));
  await(add_user(pool, 1));
  const sql::Session session = await(pool.session());
  const sql::Transaction transaction = await(pool.begin());
  EXPECT_EQ(error_of<sql::Error>(add_user(pool, 2)).sqlstate, "23505");
  EXPECT_EQ(error_of<sql::Error>(add_user(session, 2)).sqlstate, "23505");
  await(add_user(transaction, 2));
  EXPECT_EQ(error_of<sql::Error>(transaction.commit()).sqlstate, "23505");
  EXPECT_EQ(users(), 1);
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

TEST_F(Sql, AnErrorNamesTheConstraintThatWasViolated) {
  const std::string odd = either(R"("o'dd `one")", "`o'dd ``one`");
  await(pool.execute("CREATE TABLE owners (id INT PRIMARY KEY)"));
  await(
      pool.execute("CREATE TABLE pets (name VARCHAR(40) NOT NULL, age INT, owner INT,"
                   " CONSTRAINT one_name UNIQUE (name), CONSTRAINT born CHECK (age >= 0),"
                   " CONSTRAINT " +
                   odd + " FOREIGN KEY (owner) REFERENCES owners (id))"));
  const std::string insert = "INSERT INTO pets VALUES (?, ?, ?)";
  const std::string sly = "' for key 'born' CONSTRAINT `born`";
  await(pool.execute("INSERT INTO owners VALUES (1)"));
  await(pool.execute(insert, sly, 1, 1));

  const auto violated = [](auto promise) { return error_of<sql::Error>(promise).constraint; };
  EXPECT_EQ(violated(pool.execute(insert, sly, 1, 1)), "one_name");
  EXPECT_EQ(violated(pool.execute(insert, "Rex", -1, 1)), "born");
  EXPECT_EQ(violated(pool.execute(insert, "Rex", 1, 2)), "o'dd `one");
  EXPECT_EQ(violated(pool.execute("DELETE FROM owners")), "o'dd `one");
  EXPECT_EQ(violated(pool.execute("INSERT INTO owners VALUES (1)")),
            either("owners_pkey", "PRIMARY"));
  EXPECT_EQ(violated(pool.execute(insert, nullptr, 1, 1)), "");
  EXPECT_EQ(violated(pool.execute(insert, "Rex", sly, 1)), "");
  if (postgres) return;
  const sql::Session german = await(pool.session());
  await(german.execute("SET lc_messages = 'de_DE'"));
  EXPECT_EQ(violated(german.execute(insert, sly, 1, 1)), "one_name");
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

  await(pool.execute("ALTER TABLE users ADD height INT DEFAULT 8"));
  const sql::Transaction transaction = await(single.begin());
  EXPECT_EQ(await(transaction.query("SELECT * FROM users")).rows.at(0)["height"].as<int>(), 8);
  await(transaction.commit());
}

TEST_F(Sql, AParameterFollowsItsColumnToANewType) {
  const sql::Session session = await(pool.session());
  await(session.execute("CREATE TEMPORARY TABLE agents (code INT)"));
  await(session.execute("INSERT INTO agents VALUES (?)", 1));
  await(session.execute(
      either("ALTER TABLE agents ALTER code TYPE TEXT", "ALTER TABLE agents MODIFY code TEXT")));
  await(session.execute("INSERT INTO agents VALUES (?)", "007"));
  EXPECT_EQ(one<std::string>(session.query("SELECT MIN(code) FROM agents")), "007");
}

TEST_F(Sql, AValueIsNotAlteredByATypeThatAnotherProgramHasChanged) {
  const std::string insert = "INSERT INTO users (id) VALUES (?)";
  await(single.execute(insert, 1));
  await(pool.execute(either("ALTER TABLE users ALTER id TYPE VARCHAR(9)",
                            "ALTER TABLE users MODIFY id VARCHAR(9)")));
  await(single.execute(insert, "007"));
  EXPECT_EQ(one<std::string>(pool.query("SELECT id FROM users WHERE id <> '1'")), "007");
}

TEST_F(Sql, NoStatementStaysPreparedOnTheServer) {
  const sql::Session session = await(pool.session());
  for (int n = 0; n < 20; ++n) {
    ASSERT_EQ(one<std::string>(session.query("SELECT ?", "\\")), "\\");
    EXPECT_THROW(await(session.query("SELECT nothing, ?", "\\")), sql::Error);
    EXPECT_THROW(await(session.query("SELECT ?, ?", 1)), std::invalid_argument);
  }
  // MySQL counts this statement itself, and perhaps the last one of the other pool.
  EXPECT_LE(one(session.query(either("SELECT COUNT(*) FROM pg_prepared_statements",
                                     "SELECT variable_value FROM information_schema.global_status"
                                     " WHERE variable_name = 'PREPARED_STMT_COUNT'"))),
            postgres ? 0 : 2);
}

TEST_F(Sql, AProcedureReturnsItsRowsAndANewRowItsId) {
  await(
      pool.execute(either("CREATE OR REPLACE PROCEDURE five(OUT n INT) LANGUAGE sql AS 'SELECT 5'",
                          "CREATE OR REPLACE PROCEDURE five() SELECT 5")));
  for (int call = 0; call < 2; ++call) {
    EXPECT_EQ(one(single.query(either("CALL five(NULL)", "CALL five()"))), 5);
  }
  const sql::Session session = await(pool.session());
  await(session.execute("CREATE TEMPORARY TABLE notes (id SERIAL, n INT)"));
  EXPECT_EQ(await(session.query("INSERT INTO notes (n) VALUES (0)")).insert_id, postgres ? 0 : 1);
  EXPECT_EQ(one(session.query("INSERT INTO notes (n) VALUES (0) RETURNING id")), 2);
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
      values.insert(values.end(), {id, "name", sql::Bytes{bytes}});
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

TEST_F(Sql, RowsAndValuesOutliveALargeResultAndSurviveBeingSorted) {
  const std::string numbers = either("generate_series(1, 3000) AS seq", "seq_1_to_3000");
  const auto name_for = [](int n) {
    return std::string(n % 1000 == 0 ? 70'000 : n % 50, static_cast<char>('a' + n % 26));
  };
  sql::Result result =
      await(pool.query("SELECT seq, REPEAT(SUBSTR('abcdefghijklmnopqrstuvwxyz', seq % 26 + 1, 1),"
                       " CASE seq % 1000 WHEN 0 THEN 70000 ELSE seq % 50 END) AS name FROM " +
                       numbers));
  std::vector<sql::Row> rows = std::move(result.rows);
  std::ranges::sort(rows, std::greater(), [](const sql::Row& row) { return row[0].as<int>(); });
  ASSERT_EQ(rows.size(), 3000);
  for (int n = 1; n <= 3000; ++n)
    ASSERT_EQ(rows[3000 - n]["name"].as<std::string_view>(), name_for(n));

  const sql::Row kept = rows[3000 - 1234];
  const sql::Value copied = rows[3000 - 49][1];
  sql::Value assigned;
  assigned = rows[3000 - 2222][1];
  rows.clear();
  EXPECT_EQ(kept["name"].as<std::string>(), name_for(1234));
  EXPECT_EQ(assigned.as<std::string>(), name_for(2222));
  EXPECT_EQ(one<std::string>(pool.query("SELECT ?", copied)), name_for(49));
}

TEST_F(Sql, RowsMayHaveNoColumnsOrDifferentOnes) {
  if (!postgres)
    await(pool.execute("CREATE PROCEDURE two() BEGIN SELECT 1 a; SELECT 2 b, 3 c; END"));
  const auto rows =
      await(pool.query(either("SELECT FROM generate_series(1, 2)", "CALL two()"))).rows;
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].values().size(), postgres ? 0 : 1);
  EXPECT_THROW(rows[0][1], std::out_of_range);
  if (postgres) return;
  EXPECT_EQ(rows[1]["c"].as<int>(), 3);
}

TEST_F(Sql, AResultPastItsBoundIsRefusedWithoutBeingRead) {
  const sql::Pool small(url(), {.connections = 1, .max_result_bytes = 1 << 20});
  const std::string count_up =
      either("SELECT generate_series(1, ?::bigint)", "SELECT seq FROM seq_1_to_9000000000 LIMIT ?");
  EXPECT_THROW(await(small.query(count_up, 9'000'000'000)), std::length_error);
  EXPECT_THROW(await(small.query("SELECT REPEAT('x', 1100000)")), std::length_error);
  EXPECT_EQ(await(small.query(count_up, 5000)).rows.back()[0].as<int>(), 5000);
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

}  // namespace sql_test
