// Sharing connections: overlap, bounds, deadlines and cancellation.

#include <openssl/err.h>

#include <csignal>
#include <set>

#include <fibloop/testing/explore.hpp>

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, TwentyQueriesOverlapWhileATimerTicks) {
  const sql::Pool twenty(url(), {.connections = 20});
  std::vector<Promise<sql::Result>> naps(20);
  for (int label = 0; label < 20; ++label) naps[label] = nap(twenty, 60, label);
  EXPECT_TRUE(naps_become(20));
  for (const auto& pending : naps) pending.cancel();
  EXPECT_TRUE(naps_become(0));

  int ticks = 0;
  const Handle timer = loop.every(10ms, [&] { ++ticks; });
  for (int label = 0; label < 20; ++label) naps[label] = nap(twenty, 0.2, label);
  const std::vector<sql::Result> results = await(all(std::move(naps)));
  for (int label = 0; label < 20; ++label) EXPECT_EQ(results[label].rows.at(0)[0].as<int>(), label);
  EXPECT_GE(ticks, 2);
}

TEST_F(Sql, ManyCallersShareFewConnectionsAndEachGetsItsOwnResult) {
  const sql::Pool three(url(), {.connections = 3});
  const std::string text = either("SELECT ?::int, pg_backend_pid()", "SELECT ?, CONNECTION_ID()");
  std::vector<Promise<sql::Result>> queries(500);
  for (int n = 0; n < 500; ++n) queries[n] = three.query(text, n);
  std::set<int> sessions;
  for (int n = 0; n < 500; ++n) {
    const sql::Row row = await(queries[n]).rows.at(0);
    EXPECT_EQ(row[0].as<int>(), n);
    sessions.insert(row[1].as<int>());
  }
  EXPECT_LE(sessions.size(), 3);
}

TEST_F(Sql, TheQueueForAConnectionHasALengthAndADeadline) {
  const sql::Pool tight(url(), {.connections = 1, .max_waiting = 1, .wait_limit = 50ms});
  const sql::Transaction holder = await(tight.begin());
  const auto waiter = tight.execute("INSERT INTO users VALUES (1, 'late')");
  EXPECT_THROW(await(tight.query("SELECT 1")), QueueFull);
  EXPECT_THAT(error_of<TimedOut>(waiter).what(), HasSubstr("wait_limit"));
  await(holder.commit());
  EXPECT_EQ(one(tight.query("SELECT COUNT(*) FROM users")), 0);
}

TEST_F(Sql, AStatementCancelledInTheQueueNeverRuns) {
  const sql::Transaction holder = await(single.begin());
  single.execute("INSERT INTO users VALUES (1, 'never')").cancel();
  await(holder.commit());
  EXPECT_EQ(one(single.query("SELECT COUNT(*) FROM users")), 0);
}

TEST_F(Sql, CancellingStopsTheStatementOnTheServer) {
  const auto slow = nap(single, 60, 1);
  const auto next = nap(single, 0, 2);
  ASSERT_TRUE(naps_become(1));
  slow.cancel();
  EXPECT_THROW(await(slow), Cancelled);
  EXPECT_EQ(one(next), 2);
  EXPECT_TRUE(naps_become(0));
}

TEST_F(Sql, ACancelledStatementHasStoppedByTheTimeItsPromiseSettles) {
  const sql::Session session = await(single.session());
  if (postgres) await(session.execute("RESET ALL"));  // No setting is needed for it.
  const auto slow = nap(session, 60);
  ASSERT_TRUE(naps_become(1));
  bool gave_up = false;  // As it may after a second, on a busy machine.
  trace::set_hook([&](const trace::Event& event) {
    gave_up |= trace::describe(event).find("gives up") != std::string::npos;
  });
  slow.cancel();
  EXPECT_THROW(await(slow), Cancelled);
  trace::set_hook(nullptr);
  EXPECT_TRUE(gave_up ? naps_become(0) : naps() == 0);
}

TEST_F(Sql, ADeadlineHoldsWhenTheServerIsFrozen) {
  await(single.query("SELECT 1"));
  const auto slow = nap(single, 60);
  ASSERT_TRUE(naps_become(1));
  server->process().signal(SIGSTOP);
  EXPECT_THROW(await(timeout(slow, 1ms)), TimedOut);
  server->process().signal(SIGCONT);
  EXPECT_TRUE(naps_become(0));
}

// The error that a cut TLS connection leaves in OpenSSL's queue must reach no other connection.
TEST_F(Sql, CancellingOneStatementHarmsNoOtherConnection) {
  const auto insert_ten = [&](int first) {
    std::vector<Promise<std::uint64_t>> inserts;
    for (int id = first; id < first + 10; ++id) {
      inserts.push_back(pool.execute("INSERT INTO users VALUES (?, 'a')", id));
    }
    await(all(std::move(inserts)));
  };
  insert_ten(0);
  for (int round = 1; round <= 3; ++round) {
    const auto slow = nap(single, 60);
    ASSERT_TRUE(naps_become(1));
    const auto bystander = nap(pool, 0.05, round);
    EXPECT_THROW(await(timeout(slow, 1ms)), TimedOut);
    EXPECT_EQ(ERR_peek_error(), 0);
    insert_ten(10 * round);
    EXPECT_EQ(one(bystander), round);
    ASSERT_TRUE(naps_become(0));
  }
  EXPECT_EQ(users(), 40);
}

TEST_F(Sql, AnErrorThatOtherCodeLeftInOpenSslsQueueHarmsNoStatement) {
  const Handle careless = loop.every(1ms, [] { ERR_raise(ERR_LIB_SSL, ERR_R_INTERNAL_ERROR); });
  for (int label = 0; label < 3; ++label) {
    const auto result = pool.query(either("SELECT repeat('x', 300000), pg_sleep(0.01)",
                                          "SELECT REPEAT('x', 300000), SLEEP(0.01)"));
    EXPECT_EQ(one<std::string>(result).size(), 300'000);
  }
  ERR_clear_error();
}

TEST_F(Sql, AnotherThreadIsRefusedAtOnceAndToldToPost) {
  const sql::Transaction transaction = await(single.begin());
  std::jthread([&] {
    const Loop own_loop;
    const auto names_post = ThrowsMessage<std::logic_error>(HasSubstr("post"));
    EXPECT_THAT([&] { pool.query("SELECT 1").detach(); }, names_post);
    EXPECT_THAT([&] { pool.begin().detach(); }, names_post);
    EXPECT_THAT([&] { transaction.execute("DELETE FROM users").detach(); }, names_post);
    EXPECT_THAT([&] { pool.close().detach(); }, names_post);
    EXPECT_THAT([&] { transaction.savepoint().detach(); }, names_post);
    EXPECT_THAT([&] { transaction.commit().detach(); }, names_post);
    EXPECT_THAT([&] { transaction.rollback().detach(); }, names_post);
  }).join();
  await(transaction.commit());
}

TEST_F(Sql, WhenAProgramEndsItsStatementsAreStopped) {
  std::jthread([&] {
    run([] {
      const sql::Pool own(url());
      const sql::Transaction forgotten = await(own.begin());
      await(forgotten.execute("INSERT INTO users VALUES (1, 'lost')"));
      nap(own, 60).detach();
      await(nap(own, 0.1));
    });
  }).join();
  EXPECT_TRUE(naps_become(0));
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, ACancelledQueryNeverHandsItsResultToTheNextCaller) {
  for (int round = 0; round < 30; ++round) {
    const auto first = timeout(nap(single, 0.001, -1), round * 100us);
    const auto next = nap(single, 0, round);
    try {
      EXPECT_EQ(one(first), -1);
    } catch (const TimedOut& error) {
      EXPECT_STREQ(error.what(), "timed out");
    }
    EXPECT_EQ(one(next), round);
  }
}

TEST_F(Sql, EveryStatementHasADeadline) {
  const sql::Pool hasty(url(), {.statement_limit = 200ms});
  EXPECT_THAT(error_of<TimedOut>(nap(hasty, 60)).what(), HasSubstr("statement_limit"));
  EXPECT_TRUE(naps_become(0));
}

TEST_F(Sql, AStatementOutlivesItsPool) {
  const auto result = nap(sql::Pool(url()), 0.01, 7);
  EXPECT_EQ(one(result), 7);
}

TEST_F(Sql, ClosingWaitsForEarlierWorkAndRefusesLater) {
  const sql::Transaction transaction = await(single.begin());
  const auto queued = add_user(single, 2);
  const Promise<> closed = all(std::vector{single.close(), single.close()});
  EXPECT_THROW(await(add_user(single, 3)), PoolClosed);
  EXPECT_THROW(await(single.begin()), PoolClosed);
  await(add_user(transaction, 1));
  EXPECT_TRUE(closed.pending());
  await(transaction.commit());
  await(closed);
  EXPECT_EQ(users(), 2);
  EXPECT_EQ(await(queued), 1);
  await(single.close());
  await(sql::Pool(url()).close());  // It has never connected.
}

TEST_F(Sql, ClosingSaysGoodbyeOnEveryConnection) {
  const sql::Pool admin(admin_url(), {.connections = 1});
  await(admin.execute("CREATE DATABASE farewell"));
  const sql::Pool three(admin_url().substr(0, admin_url().rfind('/')) + "/farewell");
  const auto count = [&](const char* on_postgres, const char* on_mariadb) {
    return one(admin.query(either(on_postgres, on_mariadb)));
  };
  const auto connections = [&] {
    return count("SELECT COUNT(*) FROM pg_stat_activity WHERE datname = 'farewell'",
                 "SELECT COUNT(*) FROM information_schema.processlist WHERE db = 'farewell'");
  };
  const auto abandoned = [&] {
    return count("SELECT sessions_abandoned FROM pg_stat_database WHERE datname = 'farewell'",
                 "SELECT variable_value FROM information_schema.global_status"
                 " WHERE variable_name = 'ABORTED_CLIENTS'");
  };
  await(all(nap(three, 0), nap(three, 0), nap(three, 0)));
  EXPECT_EQ(connections(), 3);
  const int before = abandoned();
  const auto running = nap(three, 0.02, 7);
  await(three.close());
  EXPECT_EQ(one(running), 7);
  EXPECT_TRUE(eventually([&] { return connections() == 0; }));
  EXPECT_EQ(abandoned(), before);
}

TEST_F(Sql, ClosingNamesAForgottenTransactionAndGoesOnWithoutItsCaller) {
  const sql::Pool hasty(url(), {.statement_limit = 500ms});
  const auto has_connected = [&] {
    return outcome_of([&] { await(hasty.query("SELECT 1")); }).ok();
  };
  ASSERT_TRUE(eventually(has_connected));  // On a busy machine, that alone may outlast the limit.
  const sql::Transaction forgotten = await(hasty.begin());
  const int session = session_of(forgotten);
  EXPECT_THAT(error_of<TimedOut>(hasty.close()).what(), HasSubstr("transaction still open"));
  await(forgotten.commit());
  const std::string text = either("SELECT 1 FROM pg_stat_activity WHERE pid = ?",
                                  "SELECT 1 FROM information_schema.processlist WHERE id = ?");
  EXPECT_TRUE(eventually([&] { return await(pool.execute(text, session)) == 0; }));
}

TEST_F(Sql, ALoopCanBeDestroyedWithWorkAtEveryStage) {
  std::jthread([] {
    const Loop own_loop;
    const sql::Pool two(url(), {.connections = 2});
    const sql::Transaction transaction = await(two.begin());
    await(transaction.execute("INSERT INTO users VALUES (1, 'lost')"));
    nap(transaction, 0.3).detach();
    nap(transaction, 0.3).detach();
    await(sleep(20ms));
    for (int count = 0; count < 3; ++count) nap(two, 0.3).detach();
    two.close().detach();
    await(sleep(1ms));
  }).join();
  EXPECT_TRUE(naps_become(0));
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, AVirtualClockWaitsForAQueryAndNoCancellationLeavesAnythingBehind) {
  const auto test = [](Trial& trial) {
    const sql::Pool own(url(), {.connections = 1});
    await(trial.spawn([&] { await(timeout(nap(own, 0.005), 10s)); }));
    EXPECT_EQ(one(timeout(own.query("SELECT 7"), 10s)), 7);
    await(own.close());
  };
  EXPECT_GT(explore(test, {.rounds = 1, .has_failed = HasFailure}), 10);
}

}  // namespace sql_test
