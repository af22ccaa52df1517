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

std::string setting(const sql::Pool& pool) {
  return one<std::string>(pool.query(either("SHOW TIME ZONE", "SELECT @@time_zone")));
}

std::string set_to(const std::string& zone) {
  return either("SET timezone = '", "SET time_zone = '") + zone + "'";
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
    commit_all(lender, {"CREATE TEMPORARY TABLE scratch (n INT)", lock, set_to("+05:00"),
                        go_elsewhere, "SET ROLE clerk"});

    EXPECT_EQ(one<std::string>(lender.query(role)), either("fibloop", ""));
    EXPECT_EQ(one(lender.query("SELECT COUNT(*) FROM users")), 0);
    EXPECT_EQ(setting(lender), setting(pool));
    EXPECT_THROW(await(lender.query("SELECT * FROM scratch")), sql::Error);
    EXPECT_TRUE(one<bool>(await(pool.begin()).query(lock)));
    loop.run();
    EXPECT_EQ(session_of(lender), session);
  }
}

TEST_F(Sql, CleaningKeepsTheRoleThatAnAccountStartsWith) {
  if (postgres) GTEST_SKIP() << "PostgreSQL's RESET does that";
  const sql::Pool admin(admin_url());
  await(admin.execute("CREATE ROLE `o'dd``one`"));
  await(admin.execute("GRANT `o'dd``one` TO fibloop@'127.0.0.1'"));
  await(admin.execute("SET DEFAULT ROLE `o'dd``one` FOR fibloop@'127.0.0.1'"));
  const sql::Pool fresh(url());
  commit_all(fresh, {"SET ROLE NONE"});
  EXPECT_EQ(one<std::string>(fresh.query("SELECT CURRENT_ROLE()")), "o'dd`one");
}

TEST_F(Sql, WhatAFunctionDoesToItsSessionEndsWithItsStatement) {
  await(pool.execute(
      either("CREATE FUNCTION sly() RETURNS text AS $$ SELECT set_config('timezone', '+05:00', "
             "false) $$ LANGUAGE sql",
             "CREATE FUNCTION sly() RETURNS INT BEGIN SET time_zone = '+05:00'; RETURN 1; END")));
  const std::string before = setting(pool);
  await(pool.query("SELECT sly()"));
  EXPECT_EQ(setting(pool), before);
}

TEST_F(Sql, ASettingThatTheNextStatementWouldNotSeeIsRefused) {
  for (const std::string& statement :
       {make_other_users(), std::string("CREATE TEMPORARY TABLE scratch (n INT)")}) {
    EXPECT_THAT(error_of<std::invalid_argument>(pool.execute(statement)).what(),
                HasSubstr("on_connect"));
  }
}

TEST_F(Sql, AQuestionAboutTheLastInsertIsRefusedWhereItCouldBeAStrangers) {
  await(pool.execute("DROP TABLE IF EXISTS orders"));
  await(pool.execute("CREATE TABLE orders (id SERIAL)"));
  const std::string insert = "INSERT INTO orders VALUES (DEFAULT)";
  const std::string last_id = either("SELECT lastval()", "SELECT LAST_INSERT_ID()");
  await(pool.execute(insert));
  for (const std::string& question :
       {last_id, either("SELECT currval('orders_id_seq')", "SELECT ROW_COUNT()")}) {
    EXPECT_THAT(error_of<std::invalid_argument>(pool.query(question)).what(),
                HasSubstr("insert_id"));
  }

  await(single.execute(insert));
  EXPECT_EQ(one(single.query(last_id)), 2);
  const sql::Transaction transaction = await(pool.begin());
  await(transaction.execute(insert));
  EXPECT_EQ(one(transaction.query(last_id)), 3);
  await(transaction.commit());
  // These set the value that they read.
  EXPECT_EQ(one(pool.query(either("SELECT nextval('orders_id_seq'), currval('orders_id_seq')",
                                  "SELECT LAST_INSERT_ID(4)"))),
            4);
}

TEST_F(Sql, ARepeatedStatementFollowsItsSessionToAnotherSchema) {
  const sql::Pool own(admin_url(), {.connections = 1});
  await(own.execute("DELETE FROM users"));
  await(pool.execute("INSERT INTO users VALUES (1, 'a'), (2, 'b')"));
  await(own.execute(make_other_users()));
  commit_all(own, {"SELECT " + either("version()", "VERSION()")});  // This cleans nothing away.
  EXPECT_EQ(await(own.execute("DELETE FROM users")), 1);
  EXPECT_EQ(users(), 2);
}

TEST_F(Sql, APoolOfOneSaysWhenItHasLostItsSettings) {
  await(single.execute(set_to("+05:00")));
  const std::string session = std::to_string(session_of(single));
  await(pool.execute(postgres ? "SELECT pg_terminate_backend(" + session + ", 30000)"
                              : "KILL " + session));
  EXPECT_THROW(setting(single), sql::ConnectionLost);
  EXPECT_EQ(setting(single), setting(pool));

  await(single.execute(set_to("+05:00")));
  const auto slow = nap(single, 60);
  ASSERT_TRUE(naps_become(1));
  EXPECT_THROW(await(timeout(slow, 1ms)), TimedOut);
  EXPECT_THAT(error_of<sql::ConnectionLost>(single.execute("DELETE FROM users")).what(),
              HasSubstr("settings"));
  EXPECT_EQ(setting(single), setting(pool));
}

TEST_F(Sql, OnConnectSetsUpEveryConnectionAndOutlastsCleaning) {
  const sql::Pool zoned(url(), {.on_connect = {"SELECT 1 -- Rows are dropped.", set_to("+03:00")}});
  EXPECT_EQ(setting(zoned), "+03:00");
  commit_all(zoned, {set_to("+05:00")});
  EXPECT_EQ(setting(zoned), "+03:00");
  const sql::Transaction holder = await(zoned.begin());
  EXPECT_EQ(setting(zoned), "+03:00");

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
