// A borrowed connection: what it keeps, its transactions, prepared statements and pipelines.

#include <fibloop/testing/explore.hpp>

#include "fixture.hpp"

namespace sql_test {
namespace {

int prepared_in(const sql::Queries& on) {
  return one(on.query(either("SELECT COUNT(*) FROM pg_prepared_statements",
                             "SELECT variable_value - 1 FROM information_schema.global_status"
                             " WHERE variable_name = 'PREPARED_STMT_COUNT'")));
}

}  // namespace

TEST_F(Sql, ASessionKeepsItsSettingsTablesAndLocksUntilItIsClosedOrDropped) {
  const std::string lock = either("SELECT pg_try_advisory_lock(1)", "SELECT GET_LOCK('a', 0)");
  const int id = session_of(single);
  for (const bool close : {true, false}) {
    const sql::Session session = await(single.session());
    EXPECT_EQ(time_zone(session), time_zone(pool));
    await(session.execute(set_zone_to("+05:00")));
    await(session.execute("CREATE TEMPORARY TABLE scratch (n INT)"));
    EXPECT_TRUE(one<bool>(session.query(lock)));
    EXPECT_THROW(await(session.query("SELECT nothing")), sql::Error);

    EXPECT_EQ(await(session.execute("INSERT INTO scratch VALUES (1)")), 1);
    EXPECT_EQ(time_zone(session), "+05:00");
    EXPECT_FALSE(one<bool>(pool.query(lock)));
    if (!close) continue;
    await(session.close());
    await(session.close());
    EXPECT_TRUE(one<bool>(pool.query(lock)));
    EXPECT_THAT(error_of<sql::Error>(session.query("SELECT 1")).what(), HasSubstr("closed"));
  }
  EXPECT_EQ(session_of(single), id);
  EXPECT_TRUE(one<bool>(pool.query(lock)));
}

TEST_F(Sql, ASessionOutlastsItsTransactionsHoweverTheyEnd) {
  const sql::Session session = await(pool.session());
  await(session.execute(set_zone_to("+05:00")));
  const sql::Transaction committed = await(session.begin(sql::Isolation::serializable));
  await(add_user(committed, 1));
  EXPECT_THAT(error_of<std::logic_error>(add_user(session, 9)).what(),
              HasSubstr("transaction was open"));
  EXPECT_THROW(await(session.begin()), std::logic_error);
  await(committed.commit());

  await(add_user(await(session.begin()), 2));  // It is dropped.
  const sql::Transaction failed = await(session.begin());
  await(add_user(failed, 3));
  EXPECT_THROW(await(add_user(failed, 1)), sql::Error);
  session.begin().cancel();
  await(add_user(session, 4));
  EXPECT_THROW(await(failed.commit()), sql::Error);
  EXPECT_EQ(one(pool.query("SELECT SUM(id) FROM users")), 1 + 4);
  EXPECT_EQ(time_zone(session), "+05:00");
}

TEST_F(Sql, ATransactionKeepsItsDroppedSessionOpen) {
  const sql::Transaction transaction = await(await(pool.session()).begin());
  await(add_user(transaction, 1));
  await(transaction.commit());
  EXPECT_EQ(users(), 1);
}

TEST_F(Sql, ASessionSaysWhenItHasLostItsSettings) {
  const sql::Session killed = await(single.session());
  const std::string id = std::to_string(session_of(killed));
  await(pool.execute(postgres ? "SELECT pg_terminate_backend(" + id + ", 30000)" : "KILL " + id));
  EXPECT_THROW(time_zone(killed), sql::ConnectionLost);

  const sql::Session interrupted = await(single.session());
  const auto slow = nap(interrupted, 60);
  ASSERT_TRUE(naps_become(1));
  EXPECT_THROW(await(timeout(slow, 1ms)), TimedOut);
  for (const sql::Session& session : {killed, interrupted}) {
    EXPECT_THAT(error_of<sql::ConnectionLost>(session.execute("DELETE FROM users")).what(),
                HasSubstr("settings"));
  }
  EXPECT_EQ(time_zone(single), time_zone(pool));
}

TEST_F(Sql, ASessionOutlastsAnAllThatOneOfItsStatementsFails) {
  const sql::Session session = await(pool.session());
  await(session.execute("CREATE TEMPORARY TABLE own (id INT PRIMARY KEY)"));
  await(session.execute("INSERT INTO own VALUES (2)"));
  std::vector<Promise<sql::Result>> inserts(200);
  for (int id = 0; id < 200; ++id) inserts[id] = session.query("INSERT INTO own VALUES (?)", id);
  EXPECT_THROW(await(all(std::move(inserts))), sql::Error);
  EXPECT_GE(one(session.query("SELECT COUNT(*) FROM own")), 3);
}

TEST_F(Sql, CancellingAStatementDoesNotStopTheOneBeforeIt) {
  const sql::Session session = await(pool.session());
  const auto first = nap(session, 0.5, 7);
  const auto second = session.query("INSERT INTO users VALUES (1, 'a')");
  const bool says_it_ran = outcome_of([&] { await(timeout(second, 30ms)); }).ok();
  EXPECT_EQ(one(first), 7);
  EXPECT_EQ(says_it_ran, postgres);  // There it had been sent already.
  EXPECT_EQ(users(), postgres ? 1 : 0);
}

TEST_F(Sql, OnlyBeginLeavesASessionInATransaction) {
  const sql::Session session = await(pool.session());
  EXPECT_THROW(await(session.execute_script(
                   "BEGIN; INSERT INTO users VALUES (1, 'a'); SELECT nothing; COMMIT")),
               sql::Error);
  await(add_user(session, 2));
  EXPECT_EQ(users(), 1);
  for (const sql::Queries* on : std::array<const sql::Queries*, 2>{&session, &pool}) {
    EXPECT_THROW(await(on->execute("BEGIN")), std::logic_error);
    EXPECT_THROW(await(on->execute_script("BEGIN; DELETE FROM users")), std::logic_error);
  }
  await(session.execute_script("BEGIN; INSERT INTO users VALUES (3, 'a'); COMMIT"));
  EXPECT_EQ(users(), 2);
}

TEST_F(Sql, EachStatementOfASessionHasItsOwnDeadline) {
  const sql::Pool hasty(url(), {.statement_limit = 1s});
  ASSERT_TRUE(eventually([&] { return outcome_of([&] { session_of(hasty); }).ok(); }));
  const sql::Session session = await(hasty.session());
  await(sleep(1100ms));
  EXPECT_EQ(one(nap(session, 0, 7)), 7);
  EXPECT_THAT(error_of<TimedOut>(nap(session, 60)).what(), HasSubstr("statement_limit"));
  EXPECT_TRUE(naps_become(0));
}

TEST_F(Sql, APreparedStatementIsPreparedOnceAndGoneAfterTheSession) {
  const sql::Statement add = sql::prepared("INSERT INTO users VALUES (?, ?)");
  const sql::Session session = await(single.session());
  for (int id = 0; id < 5; ++id) EXPECT_EQ(await(session.execute(add, id, "a")), 1);
  EXPECT_THROW(await(session.execute(add, 0, "again")), sql::Error);
  EXPECT_THROW(await(session.execute(add, 0)), std::invalid_argument);
  EXPECT_THROW(await(session.execute(sql::prepared("SELEKT"))), sql::Error);
  const sql::Transaction transaction = await(session.begin());
  await(transaction.execute(add, 5, nullptr));
  await(transaction.commit());
  EXPECT_EQ(prepared_in(session), 1);
  await(session.close());
  await(single.execute(add, 6, "alone"));
  EXPECT_EQ(prepared_in(single), 0);
  EXPECT_EQ(users(), 7);
}

TEST_F(Sql, ASessionKeeps256StatementsPreparedAndStillRunsMore) {
  const sql::Session session = await(pool.session());
  for (int n = 0; n < 600; ++n) {
    ASSERT_EQ(one(session.query(sql::prepared(fmt::format("SELECT {} + ?", n % 300)), 1)),
              n % 300 + 1);
  }
  EXPECT_EQ(prepared_in(session), 256);
}

TEST_F(Sql, APreparedStatementRecoversWhenItsTableHasChanged) {
  const sql::Statement everything = sql::prepared("SELECT * FROM users");
  const sql::Session session = await(pool.session());
  await(add_user(session, 1));
  await(session.query(everything));
  for (const auto& [change, column] : {std::pair{"ADD age INT DEFAULT 7", "age"},
                                       std::pair{"RENAME COLUMN age TO years", "years"}}) {
    await(pool.execute(std::string("ALTER TABLE users ") + change));
    if (postgres) {
      EXPECT_EQ(error_of<sql::Error>(session.query(everything)).sqlstate, "0A000");
    }
    for (int time = 0; time < 3; ++time) {
      EXPECT_EQ(await(session.query(everything)).rows.at(0)[column].as<int>(), 7);
    }
  }
}

TEST_F(Sql, StatementsThatAreStartedTogetherEachGetTheirOwnOutcome) {
  const sql::Session session = await(pool.session());
  const std::array<sql::Statement, 6> statements{
      sql::prepared("SELECT ? + 0"),
      "SELECT ? + 0",
      sql::prepared("SELECT nothing + ?"),
      "SELECT ? + ?",
      "INSERT INTO users VALUES (? % 12, 'a') RETURNING id + 0",
      sql::prepared("SELECT ? + 0")};
  std::vector<Promise<sql::Result>> started(600);
  for (int n = 0; n < 600; ++n) started[n] = session.query(statements[n % 6], n);
  for (int n = 0; n < 600; ++n) {
    if (n % 6 == 2) {
      EXPECT_THAT(error_of<sql::Error>(started[n]).what(), HasSubstr("nothing"));
    } else if (n % 6 == 3) {
      EXPECT_THROW(await(started[n]), std::invalid_argument);
    } else if (n % 6 == 4 && n > 12) {
      EXPECT_THAT(error_of<sql::Error>(started[n]).what(), HasSubstr("uplicate"));
    } else {
      EXPECT_EQ(one(started[n]), n);
    }
  }
  EXPECT_EQ(users(), 2);
}

TEST_F(Sql, OnPostgresStatementsThatAreStartedTogetherAreSentTogether) {
  if (!postgres) GTEST_SKIP() << "MySQL takes one at a time";
  for (const bool in_transaction : {false, true}) {
    const sql::Session session = await(pool.session());
    const std::optional<sql::Transaction> transaction =
        in_transaction ? std::optional(await(session.begin())) : std::nullopt;
    const auto& on = transaction ? static_cast<const sql::Queries&>(*transaction) : session;
    const auto slow = nap(on, 0.3);
    const auto behind = on.query("SELECT 1");
    await(sleep(10ms));
    behind.cancel();  // Were it still in our queue, it would never run.
    EXPECT_EQ(one(behind), 1);
    EXPECT_EQ(one(slow), 0);
  }
}

TEST_F(Sql, AFailureAmongStatementsThatWereSentTogetherOnlyUndoesTheirSavepoint) {
  const sql::Statement add = sql::prepared("INSERT INTO users VALUES (?, 'a')");
  const sql::Statement rename = sql::prepared("UPDATE users SET name = 'b' WHERE id = ?");
  const sql::Transaction transaction = await(pool.begin());
  {
    const sql::Transaction attempt = await(transaction.savepoint());
    const auto together = all(std::vector{attempt.execute(add, 1), attempt.execute(add, 1),
                                          attempt.execute(rename, 1), attempt.execute(add, 2)});
    EXPECT_THAT(error_of<sql::Error>(together).what(), HasSubstr("uplicate"));
  }
  const auto written =
      all(std::vector{transaction.execute(add, 3), transaction.execute(rename, 3)});
  await(transaction.commit());
  await(written);
  EXPECT_EQ(one(pool.query("SELECT SUM(id) FROM users WHERE name = 'b'")), 3);
  EXPECT_EQ(users(), 1);
}

TEST_F(Sql, StatementsBehindOneThatBeginsOrEndsATransactionSayWhatBecameOfThem) {
  const sql::Session session = await(pool.session());
  const auto stray = session.execute("/* own */ begin");
  const auto kept = all(add_user(session, 1), session.query("SELECT 1"));
  EXPECT_THAT(error_of<std::logic_error>(stray).what(), HasSubstr("left a transaction open"));
  await(kept);

  const sql::Transaction transaction = await(session.begin());
  const auto ended = transaction.execute("ROLLBACK");
  const auto refused = add_user(transaction, 2);
  await(ended);
  EXPECT_THAT(error_of<sql::Error>(refused).what(), HasSubstr("the transaction has ended"));
  EXPECT_EQ(users(), 1);
}

TEST_F(Sql, APipelineLargerThanTheSocketsBuffersDoesNotJam) {
  const sql::Session session = await(pool.session());
  std::vector<Promise<sql::Result>> echoes(40);
  for (auto& echo : echoes) echo = session.query("SELECT ?", std::string(1 << 20, 'x'));
  for (const auto& echo : echoes) EXPECT_EQ(one<std::string>(echo).size(), 1 << 20);
}

TEST_F(Sql, NoCancellationLeavesHalfOfASessionsTransactionOrItsConnectionBehind) {
  const auto test = [](Trial& trial) {
    const sql::Pool own(url(), {.connections = 1});
    await(own.execute("DELETE FROM users"));
    await(trial.spawn([&] {
      const sql::Session session = await(own.session());
      await(session.execute(set_zone_to("+05:00")));
      const sql::Transaction transaction = await(session.begin());
      await(all(add_user(transaction, 1), add_user(transaction, 2)));
      await(transaction.commit());
    }));
    EXPECT_THAT(one(own.query("SELECT COUNT(*) FROM users")), testing::AnyOf(0, 2));
    EXPECT_NE(time_zone(own), "+05:00");
    await(own.close());
  };
  EXPECT_GT(explore(test, {.rounds = 1, .has_failed = HasFailure}), 10);
}

}  // namespace sql_test
