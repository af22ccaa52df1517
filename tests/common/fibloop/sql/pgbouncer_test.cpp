// Behind PgBouncer in transaction mode, each statement may reach another connection of the server.

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, BehindPgBouncerResultsSettingsAndCancellationsStayWithTheirOwners) {
  if (!postgres) GTEST_SKIP() << "PgBouncer is for PostgreSQL";
  const auto bouncer = bench::Database::start_pgbouncer(*server);
  if (!bouncer) GTEST_SKIP() << "needs pgbouncer";
  const sql::Pool bounced(bouncer->url());

  await(pool.execute("CREATE DOMAIN lump AS bytea"));

  std::vector<Promise<sql::Result>> queries(800);
  const auto bytes = [](int n) { return "\\" + std::to_string(n); };
  for (int n = 0; n < 800; ++n) {
    const std::string text =
        fmt::format("SELECT ? + {}, ?::{}", n % 40 * 1000, n % 8 == 0 ? "bytea" : "lump");
    queries[n] = bounced.query(text, n, sql::Bytes{n % 4 == 0 ? bytes(n) : ""});
  }
  for (int n = 0; n < 800; ++n) {
    const sql::Row row = await(queries[n]).rows.at(0);
    EXPECT_EQ(row[0].as<int>(), n + n % 40 * 1000);
    EXPECT_EQ(row[1].as<std::string>(), n % 4 == 0 ? bytes(n) : "");
  }

  await(pool.execute("CREATE EXTENSION citext"));
  EXPECT_TRUE(round_trip(bounced, "CITEXT", "CORP\\ada") == "CORP\\ada");

  const sql::Transaction transaction = await(bounced.begin());
  await(transaction.execute(sql::prepared("INSERT INTO users VALUES (?, 'a')"), 1));
  await(transaction.execute("SET search_path = nowhere"));
  await(transaction.commit());
  for (int round = 0; round < 6; ++round) {  // Twice round its connections to the server.
    EXPECT_EQ(one(bounced.query("SELECT COUNT(*) FROM users")), 1);
    EXPECT_EQ(one(bounced.query("SELECT COUNT(*) FROM pg_prepared_statements")), 0);
    EXPECT_EQ(one(bounced.query("SELECT 1")), 1);
    EXPECT_EQ(one(bounced.query("SELECT 2")), 2);
  }

  const auto slow = nap(bounced, 60);
  ASSERT_TRUE(naps_become(1));
  slow.cancel();
  EXPECT_THROW(await(slow), Cancelled);
  EXPECT_TRUE(naps_become(0));
  EXPECT_EQ(one(bounced.query("SELECT 1")), 1);
}

}  // namespace sql_test
