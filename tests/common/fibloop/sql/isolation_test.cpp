// What a transaction sees of others, shown by the anomalies that each level lets through.

#include "fixture.hpp"

namespace sql_test {
namespace {

using enum sql::Isolation;

/// Whether a second count finds the row that `other` adds after the first. It commits `reader`.
bool sees_a_phantom(const sql::Transaction& reader, const sql::Pool& other) {
  const int before = one(reader.query("SELECT COUNT(*) FROM users"));
  await(add_user(other, before));
  const int after = one(reader.query("SELECT COUNT(*) FROM users"));
  await(reader.commit());
  return after != before;
}

/// How many of the promises fail, each of them with a SerializationFailure.
int clashes_among(const std::vector<Promise<>>& promises) {
  int clashes = 0;
  for (const Promise<>& promise : promises) {
    try {
      await(promise);
    } catch (const sql::SerializationFailure&) {
      ++clashes;
    }
  }
  return clashes;
}

}  // namespace

TEST_F(Sql, ReadCommittedSeesANewRowAndRepeatableReadDoesNot) {
  EXPECT_TRUE(sees_a_phantom(await(single.begin(read_committed)), pool));
  EXPECT_FALSE(sees_a_phantom(await(single.begin(repeatable_read)), pool));

  const sql::Transaction writer = await(pool.begin());
  await(writer.execute("DELETE FROM users"));
  const sql::Transaction reader = await(single.begin(read_uncommitted));
  EXPECT_EQ(one(reader.query("SELECT COUNT(*) FROM users")), postgres ? 2 : 0);
  await(writer.rollback());
}

TEST_F(Sql, ALevelEndsWithItsTransactionHoweverThatEnds) {
  const int session = session_of(single);
  for (const char* statement : {"SELECT 1", "SELECT nothing", "SELECT version()", "COMMIT",
                                "DROP TABLE IF EXISTS nothing"}) {
    for (const bool commit : {false, true}) {
      {
        const auto unusual = await(single.begin(postgres ? repeatable_read : read_committed));
        outcome_of([&] { await(unusual.execute(statement)); });
        if (commit) outcome_of([&] { await(unusual.commit()); });
      }
      EXPECT_EQ(sees_a_phantom(await(single.begin()), pool), postgres) << statement;
    }
  }
  EXPECT_EQ(session_of(single), session);
}

// Write skew: each finds the table empty, and so adds what it takes to be the only row.
TEST_F(Sql, OnlySerializableStopsWriteSkewAndSaysSoWithAnErrorOfItsOwn) {
  for (const sql::Isolation level : {repeatable_read, serializable}) {
    await(pool.execute("DELETE FROM users"));
    const std::array both{await(pool.begin(level)), await(pool.begin(level))};
    for (const auto& each : both) EXPECT_EQ(one(each.query("SELECT COUNT(*) FROM users")), 0);
    const auto finish = [&](int id) {
      return add_user(both[id], id).then([&, id](std::uint64_t) { return both[id].commit(); });
    };
    const int clashes = clashes_among({finish(0), finish(1)});
    EXPECT_EQ(clashes, level == serializable ? 1 : 0);
    EXPECT_EQ(users(), 2 - clashes);
  }
}

TEST_F(Sql, ADeadlockInASavepointEndsTheWholeTransactionAndItsCommitSaysWhy) {
  await(pool.execute("INSERT INTO users VALUES (0, 'a'), (1, 'a')"));
  const std::array both{await(pool.begin()), await(pool.begin())};
  const std::string rename = "UPDATE users SET name = ? WHERE id = ?";
  for (const int id : {0, 1}) {
    if (postgres) await(both[id].execute("SET LOCAL deadlock_timeout = '20ms'"));
    await(both[id].execute(rename, std::to_string(id), id));
  }
  const auto cross = [&](int id) {
    return spawn([&, id] {
      outcome_of([&] {  // A careless caller takes any error for a duplicate.
        const sql::Transaction attempt = await(both[id].savepoint());
        await(attempt.execute(rename, std::to_string(id), 1 - id));
        await(attempt.commit());
      });
      await(both[id].commit());
    });
  };
  EXPECT_EQ(clashes_among({cross(0), cross(1)}), 1);
  EXPECT_EQ(one(pool.query("SELECT COUNT(DISTINCT name) FROM users")), 1);
}

}  // namespace sql_test
