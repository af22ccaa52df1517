// Random callers change their sessions in every way that we know, and none sees another's change.

#include <random>

#include "fixture.hpp"

namespace sql_test {
namespace {

constexpr const char* postgres_schema = R"(
  DROP SCHEMA IF EXISTS sly CASCADE; CREATE SCHEMA sly;
  CREATE FUNCTION sly.mark() RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', 'alice', false) $$;
  CREATE FUNCTION sly.fire() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM sly.mark(); RETURN NEW; END $$;
  CREATE PROCEDURE sly.half() LANGUAGE plpgsql AS $$ BEGIN PERFORM sly.mark(); COMMIT; PERFORM 1 / 0; END $$;
  CREATE VIEW sly.marks AS SELECT sly.mark();
  CREATE TABLE sly.watched (id SERIAL, note TEXT);
  CREATE TRIGGER fire AFTER INSERT ON sly.watched FOR EACH ROW EXECUTE FUNCTION sly.fire();
  CREATE TABLE sly.later (id INT);
  CREATE CONSTRAINT TRIGGER fire AFTER INSERT ON sly.later INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION sly.fire())";

constexpr const char* mariadb_schema = R"(
  DROP DATABASE IF EXISTS sly; CREATE DATABASE sly;
  CREATE FUNCTION sly.mark() RETURNS INT BEGIN SET @tenant = 'alice', time_zone = '+05:00'; RETURN 1; END;
  CREATE PROCEDURE sly.half() BEGIN DO sly.mark(); COMMIT; SELECT nothing; END;
  CREATE VIEW sly.marks AS SELECT sly.mark();
  CREATE TABLE sly.watched (id SERIAL, note TEXT);
  CREATE TRIGGER sly.fire AFTER INSERT ON sly.watched FOR EACH ROW DO sly.mark())";

std::vector<std::string> changes() {
  std::vector<std::string> both{"SELECT sly.mark()", "SELECT * FROM sly.marks", "CALL sly.half()",
                                "INSERT INTO sly.watched (note) VALUES ('')",
                                "CREATE TEMPORARY TABLE scratch AS SELECT sly.mark() AS mark"};
  const std::vector<std::string> of_postgres{
      "INSERT INTO sly.later VALUES (1)",  "SELECT set_config('search_path', 'sly', false)",
      "SELECT pg_advisory_lock_shared(1)", "SELECT pg_advisory_lock_shared(1), 1 / (random() * 0)",
      "PREPARE mine AS SELECT 1",          "LISTEN news"};
  const std::vector<std::string> of_mariadb{"SELECT @tenant := 'alice'", "SELECT GET_LOCK('a', 0)",
                                            "/* hidden */ USE sly", "SELECT LAST_INSERT_ID(7)"};
  const auto& own = postgres ? of_postgres : of_mariadb;
  both.insert(both.end(), own.begin(), own.end());
  return both;
}

/// All that a session could have been left with, as one text.
std::string traces_in(const sql::Queries& on) {
  return one<std::string>(on.query(either(
      "SELECT concat(NULLIF(current_setting('app.tenant', true), ''), current_schema(),"
      " to_regclass('pg_temp.scratch'), (SELECT min(name) FROM pg_prepared_statements),"
      " (SELECT min(c) FROM pg_listening_channels() c),"
      " (SELECT min(locktype) FROM pg_locks WHERE locktype = 'advisory' AND pid = "
      "pg_backend_pid()))",
      "SELECT CONCAT_WS('', @tenant, DATABASE(), NULLIF(@@time_zone, 'SYSTEM'),"
      " NULLIF(LAST_INSERT_ID(), 0), IF(IS_USED_LOCK('a') = CONNECTION_ID(), 'a lock', NULL))")));
}

void be_a_caller(const sql::Pool& pool, unsigned seed, bool has_sessions) {
  const std::string clean = either("public", "fibloop");
  const std::vector<std::string> all_changes = changes();
  std::mt19937 random(seed);
  const auto change = [&](const sql::Queries& on) {
    // A long statement reaches a pooler in several pieces, which may end anywhere.
    const std::string text = all_changes[random() % all_changes.size()] +
                             std::string(random() % 2 * (random() % 30'000), ' ');
    const unsigned how = random() % 4;
    // Some of them fail, and then too they must leave nothing.
    outcome_of([&] {
      if (how == 0) return await(on.execute_script(text));
      await(on.execute(how == 1 ? sql::prepared(text) : sql::Statement(text)));
    });
  };

  for (int round = 0; round < 150; ++round) {
    const unsigned way = random() % (has_sessions ? 5 : 4);
    if (way == 0) {
      ASSERT_EQ(traces_in(pool), clean) << "seed " << seed << ", round " << round;
    } else if (way <= 2) {
      change(pool);
    } else if (way == 3) {
      const sql::Transaction transaction = await(pool.begin());
      ASSERT_EQ(traces_in(transaction), clean) << "seed " << seed << ", round " << round;
      change(transaction);
      if (random() % 2 == 0) outcome_of([&] { await(transaction.commit()); });
    } else {
      const sql::Session session = await(pool.session());
      ASSERT_EQ(traces_in(session), clean) << "seed " << seed << ", round " << round;
      change(session);
    }
  }
}

void expect_no_leaks(const std::string& address, bool has_sessions) {
  await(sql::Pool(admin_url()).execute_script(either(postgres_schema, mariadb_schema)));
  const sql::Pool shared(address, {.connections = 5});
  await(task_group([&](TaskGroup& group) {
    for (unsigned seed = 0; seed < 8; ++seed) {
      group.spawn([&, seed] { be_a_caller(shared, seed, has_sessions); });
    }
  }));
  EXPECT_GT(one(shared.query("SELECT COUNT(*) FROM sly.watched")), 20);  // The changes did run.
}

}  // namespace

TEST_F(Sql, EachOfTheChangesLeavesATraceInASession) {
  const sql::Pool admin(admin_url());
  await(admin.execute_script(either(postgres_schema, mariadb_schema)));
  for (const std::string& change : changes()) {
    const sql::Session session = await(admin.session());
    outcome_of([&] { await(session.execute(change)); });
    EXPECT_NE(traces_in(session), either("public", "fibloop")) << change;
    await(session.close());
  }
}

TEST_F(Sql, NoCallerSeesWhatAnotherDidToItsSession) { expect_no_leaks(admin_url(), true); }

TEST_F(Sql, NoCallerSeesWhatAnotherDidToItsSessionBehindPgBouncer) {
  if (!postgres) GTEST_SKIP() << "PgBouncer is for PostgreSQL";
  const auto bouncer = bench::Database::start_pgbouncer(*server);
  if (!bouncer) GTEST_SKIP() << "needs pgbouncer";
  expect_no_leaks(bouncer->url(), false);

  const sql::Pool bounced(bouncer->url());
  const sql::Pool set_up(bouncer->url(), {.on_connect = {"SELECT sly.mark()"}});
  const sql::Pool local(bouncer->socket_url());
  EXPECT_THAT((std::array{error_of<std::logic_error>(bounced.session()),
                          error_of<std::logic_error>(local.query("SELECT sly.mark()")),
                          error_of<std::logic_error>(bounced.execute_script("SELECT sly.mark()")),
                          error_of<std::logic_error>(set_up.query("SELECT 1"))}),
              testing::Each(testing::Property(&std::logic_error::what, HasSubstr("PgBouncer"))));
  for (int round = 0; round < 6; ++round) EXPECT_EQ(traces_in(bounced), "public");
}

}  // namespace sql_test
