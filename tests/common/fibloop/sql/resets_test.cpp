// What one borrower does to a connection must not reach the next.

#include "fixture.hpp"

namespace sql_test {
namespace {

void commit_all(const sql::Pool& pool, const std::vector<std::string>& statements) {
  const sql::Transaction transaction = await(pool.begin());
  for (const std::string& statement : statements) await(transaction.execute(statement));
  await(transaction.commit());
}

/// A second `users`, with one row, in a schema of its own. Returns the statement that goes there.
std::string make_other_users() {
  const sql::Pool admin(admin_url());
  await(admin.execute("CREATE SCHEMA IF NOT EXISTS other"));
  await(admin.execute("DROP TABLE IF EXISTS other.users"));
  await(admin.execute("CREATE TABLE other.users AS SELECT 1 AS id"));
  return either("SET search_path = other", "USE other");
}

}  // namespace

TEST_F(Sql, WhatATransactionDoesToItsSessionEndsWithIt) {
  const std::string go_elsewhere = make_other_users();
  await(sql::Pool(admin_url()).execute(either("CREATE ROLE clerk SUPERUSER", "CREATE ROLE clerk")));
  const std::string role = either("SELECT current_user", "SELECT COALESCE(CURRENT_ROLE(), '')");
  const std::string lock = either("SELECT pg_try_advisory_lock(1)", "SELECT GET_LOCK('a', 0)");
  for (const int connections : {1, sql::Options().connections}) {
    const sql::Pool lender(admin_url(), {.connections = connections});
    const int session = session_of(lender);
    commit_all(lender, {"CREATE TEMPORARY TABLE scratch (n INT)", lock, set_zone_to("+05:00"),
                        go_elsewhere, "SET ROLE clerk"});

    EXPECT_EQ(one<std::string>(lender.query(role)), either("fibloop", ""));
    EXPECT_EQ(one(lender.query("SELECT COUNT(*) FROM users")), 0);
    EXPECT_EQ(time_zone(lender), time_zone(pool));
    EXPECT_THROW(await(lender.query("SELECT * FROM scratch")), sql::Error);
    EXPECT_TRUE(one<bool>(await(pool.begin()).query(lock)));
    loop.run();
    EXPECT_EQ(session_of(lender), session);
  }
}

TEST_F(Sql, AResetKeepsTheRoleThatAnAccountStartsWith) {
  if (postgres) GTEST_SKIP() << "PostgreSQL's RESET does that";
  const sql::Pool admin(admin_url());
  await(admin.execute("CREATE ROLE `o'dd``one`"));
  await(admin.execute("GRANT `o'dd``one` TO fibloop@'127.0.0.1'"));
  await(admin.execute_script("SET DEFAULT ROLE `o'dd``one` FOR fibloop@'127.0.0.1'"));
  const sql::Pool fresh(url());
  commit_all(fresh, {"SET ROLE NONE"});
  EXPECT_EQ(one<std::string>(fresh.query("SELECT CURRENT_ROLE()")), "o'dd`one");
}

TEST_F(Sql, WhatAFunctionDoesToItsSessionEndsWithItsStatement) {
  await(pool.execute(
      either("CREATE FUNCTION sly() RETURNS text AS $$ SELECT set_config('timezone', '+05:00', "
             "false) $$ LANGUAGE sql",
             "CREATE FUNCTION sly() RETURNS INT BEGIN SET time_zone = '+05:00'; RETURN 1; END")));
  const std::string before = time_zone(pool);
  await(pool.query("SELECT sly()"));
  EXPECT_EQ(time_zone(pool), before);
}

TEST_F(Sql, ASettingThatTheNextStatementWouldNotSeeIsRefused) {
  for (const std::string& statement : {make_other_users(), "/* app */ " + set_zone_to("+05:00"),
                                       "\n set " + set_zone_to("+05:00").substr(4)}) {
    EXPECT_THAT(error_of<std::invalid_argument>(pool.execute(statement)).what(),
                HasSubstr("on_connect"));
  }
}

TEST_F(Sql, NoBorrowerLearnsOfAnothersLastInsert) {
  await(pool.execute("DROP TABLE IF EXISTS orders"));
  await(pool.execute("CREATE TABLE orders (id SERIAL)"));
  const std::string insert = "INSERT INTO orders VALUES (DEFAULT)";
  const std::string last_id = either("SELECT lastval()", "SELECT LAST_INSERT_ID()");
  const auto knows_of_one = [&](const sql::Queries& on) {
    const Outcome<int> id = outcome_of([&] { return one(on.query(last_id)); });
    return id.ok() && *id.value != 0;
  };
  await(single.execute(insert));
  EXPECT_FALSE(knows_of_one(single));
  await(single.execute(insert));
  EXPECT_FALSE(knows_of_one(await(single.begin())));

  const sql::Transaction transaction = await(single.begin());
  await(transaction.execute(insert));
  EXPECT_EQ(one(transaction.query(last_id)), 3);
}

TEST_F(Sql, WhatTheLoginHasSetIsTheSameBeforeAndAfterAReset) {
  const sql::Pool admin(admin_url());
  if (postgres) {
    ::setenv("PGTZ", "Asia/Tokyo", 1);
  } else {
    await(admin.execute_script(
        R"(SET GLOBAL init_connect = "SET time_zone = '+09:00', div_precision_increment = 6")"));
  }
  const os::ScopeExit restore([&] {
    ::unsetenv("PGTZ");
    if (!postgres) await(admin.execute_script("SET GLOBAL init_connect = ''"));
  });
  const auto bouncer = postgres ? bench::Database::start_pgbouncer(*server) : nullptr;
  for (const std::string& address : {url(), bouncer ? bouncer->url() : url()}) {
    const sql::Pool fresh(address);
    for (int round = 0; round < 6; ++round) {
      EXPECT_EQ(time_zone(fresh), either("Asia/Tokyo", "+09:00"));
      EXPECT_EQ(one<std::string>(fresh.query("SELECT 1 / 3")), either("0", "0.333333"));
      if (round == 2) commit_all(fresh, {set_zone_to("+05:00")});
    }
  }
}

TEST_F(Sql, NoBorrowerLearnsHowManyRowsAnotherFound) {
  if (postgres) GTEST_SKIP() << "PostgreSQL keeps no such count";
  await(single.query("SELECT 1 UNION SELECT 2"));
  EXPECT_EQ(one(single.query("SELECT FOUND_ROWS()")), 0);
}

TEST_F(Sql, AResetIsNoLogin) {
  if (postgres) GTEST_SKIP() << "PostgreSQL counts none";
  await(sql::Pool(admin_url())
            .execute(fmt::format("GRANT ALL ON fibloop.* TO rationed@'127.0.0.1' IDENTIFIED BY '{}'"
                                 " WITH MAX_CONNECTIONS_PER_HOUR 20 MAX_USER_CONNECTIONS 3",
                                 server->password())));
  const sql::Pool rationed(url().replace(url().find("fibloop"), 7, "rationed"));
  for (int n = 0; n < 50; ++n) ASSERT_EQ(one(rationed.query("SELECT @a := ?", n)), n);
}

TEST_F(Sql, AConnectionThatBeganInNoDatabaseGoesBackToNone) {
  if (postgres) GTEST_SKIP() << "PostgreSQL always has one";
  const sql::Pool nowhere(url().substr(0, url().rfind('/')), {.connections = 1});
  EXPECT_EQ(session_of(nowhere), session_of(nowhere));
  await(nowhere.execute_script("USE fibloop"));
  EXPECT_TRUE(one<bool>(nowhere.query("SELECT DATABASE() IS NULL")));
}

TEST_F(Sql, OnConnectSetsUpEveryConnectionAndOutlastsAReset) {
  const sql::Pool zoned(url(),
                        {.on_connect = {"SELECT 1 -- Rows are dropped.", set_zone_to("+03:00")}});
  EXPECT_EQ(time_zone(zoned), "+03:00");
  commit_all(zoned, {set_zone_to("+05:00")});
  EXPECT_EQ(time_zone(zoned), "+03:00");
  const sql::Transaction holder = await(zoned.begin());
  EXPECT_EQ(time_zone(zoned), "+03:00");

  const sql::Pool broken(url(), {.on_connect = {"SELECT nothing"}});
  EXPECT_THAT(error_of<sql::ConnectFailed>(broken.query("SELECT 1")).what(), HasSubstr("nothing"));
}

TEST_F(Sql, AProcedureThatFailsInsideItsOwnTransactionLeavesNothing) {
  await(pool.execute(
      either("CREATE PROCEDURE half() AS $$ BEGIN COMMIT; INSERT INTO users VALUES (1, 'a');"
             " INSERT INTO users VALUES (1, 'b'); END $$ LANGUAGE plpgsql",
             "CREATE PROCEDURE half() BEGIN START TRANSACTION; INSERT INTO users VALUES (1, 'a');"
             " INSERT INTO users VALUES (1, 'b'); COMMIT; END")));
  for (const sql::Pool& lender : {pool, single}) {
    EXPECT_THAT(error_of<sql::Error>(lender.execute("CALL half()")).what(), HasSubstr("uplicate"));
    commit_all(lender, {});
    EXPECT_EQ(users(), 0);
  }
}

}  // namespace sql_test
