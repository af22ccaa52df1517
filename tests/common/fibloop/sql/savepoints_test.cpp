// A part of a transaction that can fail by itself.

#include "fixture.hpp"

namespace sql_test {
namespace {

using testing::ElementsAre;

std::vector<int> user_ids(const sql::Queries& on) {
  const sql::Result result = await(on.query("SELECT id FROM users ORDER BY id"));
  std::vector<int> ids;
  ids.reserve(result.rows.size());
  for (const sql::Row& row : result.rows) ids.push_back(row[0].as<int>());
  return ids;
}

Promise<bool> add_unless_there(sql::Transaction transaction, int id) {
  try {
    const sql::Transaction attempt = co_await transaction.savepoint();
    co_await add_user(attempt, id + 100);
    co_await add_user(attempt, id);
    co_await attempt.commit();
    co_return true;
  } catch (const sql::Error& error) {
    if (error.constraint.empty()) throw;
    co_return false;
  }
}

}  // namespace

TEST_F(Sql, ADuplicateInASavepointIsCaughtAndTheTransactionGoesOn) {
  const sql::Transaction transaction = await(pool.begin());
  await(add_user(transaction, 1));
  EXPECT_FALSE(await(add_unless_there(transaction, 1)));
  EXPECT_TRUE(await(add_unless_there(transaction, 2)));

  const sql::Transaction kept = await(transaction.savepoint());  // Failing is enough to end it.
  EXPECT_THROW(await(add_user(kept, 2)), sql::Error);
  await(add_user(transaction, 3));
  EXPECT_THAT(error_of<sql::Error>(kept.commit()).what(), HasSubstr("has ended"));
  EXPECT_EQ(users(), 0);
  await(transaction.commit());
  EXPECT_THAT(user_ids(pool), ElementsAre(1, 2, 3, 102));
}

TEST_F(Sql, SavepointsNestAndEachSharesTheFateOfThoseAroundIt) {
  const sql::Transaction transaction = await(pool.begin());
  for (const int id : {10, 20}) {
    const sql::Transaction outer = await(transaction.savepoint());
    await(add_user(outer, id));
    await(add_user(await(outer.savepoint()), id + 1));  // It is dropped.
    const sql::Transaction undone = await(outer.savepoint());
    await(add_user(undone, id + 2));
    await(undone.rollback());
    const sql::Transaction inner = await(outer.savepoint());
    await(undone.rollback());  // This does not reach its successor.
    add_user(inner, id + 3).detach();
    inner.commit().detach();
    await(id == 10 ? outer.commit() : outer.rollback());
  }
  EXPECT_THAT(user_ids(transaction), ElementsAre(10, 13));

  const sql::Transaction open = await(transaction.savepoint());
  await(transaction.rollback());
  EXPECT_THROW(await(add_user(open, 1)), sql::Error);
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, SavepointsNest64DeepAndNoMore) {
  std::vector<sql::Transaction> levels{await(pool.begin())};
  for (int depth = 1; depth <= 64; ++depth) levels.push_back(await(levels.back().savepoint()));
  EXPECT_THROW(await(levels.back().savepoint()), std::length_error);
  levels.erase(levels.begin() + 1, levels.end());
  await(levels.front().commit());
}

TEST_F(Sql, ATransactionIsNotUsedWhileItsSavepointIsOpen) {
  for (const bool savepoint_is_busy : {false, true}) {
    const sql::Transaction transaction = await(single.begin());
    const sql::Transaction attempt = await(transaction.savepoint());
    await(add_user(attempt, 1));
    const Promise<> early = transaction.commit();
    if (savepoint_is_busy) {
      EXPECT_THROW(await(attempt.commit()), sql::Error);
    }
    EXPECT_THAT(error_of<std::logic_error>(early).what(), HasSubstr("savepoint was open"));
    EXPECT_THAT(user_ids(single), ElementsAre());
  }
}

TEST_F(Sql, AStepThatIsCancelledBeforeItRunsOnlyUndoesItsSavepoint) {
  const sql::Transaction transaction = await(pool.begin());
  await(add_user(transaction, 1));
  for (const bool cancel_the_commit : {false, true}) {
    const sql::Transaction attempt = await(transaction.savepoint());
    await(add_user(attempt, 2));
    if (!cancel_the_commit) add_user(attempt, 3).cancel();
    const Promise<> commit = attempt.commit();
    if (cancel_the_commit) commit.cancel();
    EXPECT_FALSE(outcome_of([&] { await(commit); }).ok());
  }
  await(transaction.commit());
  EXPECT_THAT(user_ids(pool), ElementsAre(1));
}

TEST_F(Sql, CancellingARunningStatementEndsTheTransactionInSpiteOfASavepoint) {
  const sql::Transaction transaction = await(single.begin());
  await(add_user(transaction, 1));
  const auto slow = nap(await(transaction.savepoint()), 60);
  ASSERT_TRUE(naps_become(1));
  EXPECT_THROW(await(timeout(slow, 1ms)), TimedOut);
  EXPECT_THAT(error_of<sql::Error>(add_user(transaction, 2)).what(), HasSubstr("cancelled"));
  EXPECT_THROW(await(transaction.commit()), sql::Error);
  EXPECT_THAT(user_ids(single), ElementsAre());
  EXPECT_TRUE(naps_become(0));
}

}  // namespace sql_test
