// All or nothing, however a transaction ends.

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, OthersSeeATransactionOnlyOnceItIsCommitted) {
  const sql::Transaction transaction = await(single.begin());
  await(add_user(transaction, 1));
  EXPECT_EQ(users(), 0);
  await(transaction.commit());
  EXPECT_EQ(users(), 1);
  EXPECT_THAT(error_of<sql::Error>(add_user(transaction, 2)).what(), HasSubstr("has ended"));
  EXPECT_EQ(await(add_user(single, 3)), 1);  // The connection is back.
}

TEST_F(Sql, ARolledBackOrDroppedTransactionLeavesNothingAndKeepsTheConnection) {
  const int session = session_of(single);
  const sql::Transaction transaction = await(single.begin());
  await(add_user(transaction, 1));
  await(transaction.rollback());
  EXPECT_THROW(await(transaction.commit()), sql::Error);

  await(add_user(await(single.begin()), 2));
  EXPECT_EQ(one(single.query("SELECT COUNT(*) FROM users")), 0);
  EXPECT_EQ(session_of(single), session);
}

TEST_F(Sql, ATransactionsStatementsRunInOrderWithoutBeingAwaited) {
  const sql::Transaction transaction = await(single.begin());
  add_user(transaction, 1).detach();
  transaction.execute("UPDATE users SET id = id + 1").detach();
  await(transaction.commit());
  EXPECT_EQ(one(pool.query("SELECT id FROM users")), 2);
}

TEST_F(Sql, AfterAFailedStatementNothingIsCommitted) {
  const sql::Transaction transaction = await(single.begin());
  await(add_user(transaction, 1));
  EXPECT_THROW(await(add_user(transaction, 1)), sql::Error);
  EXPECT_THAT(error_of<sql::Error>(transaction.commit()).what(), HasSubstr("rolled back"));
  EXPECT_EQ(one(single.query("SELECT COUNT(*) FROM users")), 0);
}

TEST_F(Sql, AfterAStatementFindsItsTransactionsQueueFullNothingIsCommitted) {
  const sql::Transaction transaction = await(sql::Pool(url(), {.max_waiting = 1}).begin());
  const std::string insert = "INSERT INTO users (id) VALUES (?)";
  const auto running = transaction.execute(insert, 1);
  const auto queued = transaction.execute(insert, 2);
  EXPECT_THROW(await(transaction.execute(insert, 3)), QueueFull);
  await(all(running, queued));
  EXPECT_THROW(await(transaction.commit()), sql::Error);
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, AfterACancelledStatementNothingIsCommitted) {
  for (const bool started : {false, true}) {
    const sql::Transaction transaction = await(single.begin());
    await(add_user(transaction, 1));
    const auto slow = nap(transaction, 60);
    const Promise<> commit = transaction.commit();
    ASSERT_TRUE(!started || naps_become(1));
    slow.cancel();
    EXPECT_THROW(await(commit), sql::Error);
    EXPECT_TRUE(naps_become(0));
    EXPECT_EQ(users(), 0);
  }
}

TEST_F(Sql, ATransactionOpenedByHandDoesNotReachTheNextCaller) {
  EXPECT_THAT(error_of<std::logic_error>(single.execute("START TRANSACTION")).what(),
              HasSubstr("Pool::begin"));
  await(add_user(single, 1));
  EXPECT_EQ(users(), 1);
}

TEST_F(Sql, StatementsAfterACommitByHandAreRefused) {
  const sql::Transaction transaction = await(single.begin());
  await(transaction.execute("COMMIT"));
  EXPECT_THROW(await(add_user(transaction, 1)), sql::Error);
  EXPECT_EQ(users(), 0);
}

}  // namespace sql_test
