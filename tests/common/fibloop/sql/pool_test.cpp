// Sharing connections: overlap, bounds, deadlines and cancellation.

#include <set>

#include "fixture.hpp"

namespace sql_test {

// How near this comes to 200 ms is measured by `make compare-data`.
TEST_F(Sql, TwentyQueriesOverlapWhileATimerTicks) {
  const sql::Pool twenty(plain_url(), {.connections = 20});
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
  const sql::Pool three(plain_url(), {.connections = 3});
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
  const sql::Pool tight(plain_url(), {.connections = 1, .max_waiting = 1, .wait_limit = 50ms});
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
  const sql::Pool hasty(plain_url(), {.statement_limit = 200ms});
  EXPECT_THAT(error_of<TimedOut>(nap(hasty, 60)).what(), HasSubstr("statement_limit"));
  EXPECT_TRUE(naps_become(0));
}

TEST_F(Sql, AStatementOutlivesItsPool) {
  const auto result = nap(sql::Pool(plain_url()), 0.01, 7);
  EXPECT_EQ(one(result), 7);
}

TEST_F(Sql, ALoopCanBeDestroyedWithWorkAtEveryStage) {
  std::jthread([] {
    const Loop own_loop;
    const sql::Pool two(plain_url(), {.connections = 2});
    const sql::Transaction transaction = await(two.begin());
    await(transaction.execute("INSERT INTO users VALUES (1, 'lost')"));
    nap(transaction, 0.3);
    nap(transaction, 0.3);
    await(sleep(20ms));
    for (int count = 0; count < 3; ++count) nap(two, 0.3);
    await(sleep(1ms));
  }).join();
  EXPECT_TRUE(naps_become(0));
  EXPECT_EQ(users(), 0);
}

}  // namespace sql_test
