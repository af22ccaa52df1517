// Servers that refuse, hang, crash and come back.

#include <openssl/err.h>

#include <fibloop/trace/trace.hpp>

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, AWrongPasswordFailsTheFirstStatementAndStaysOutOfErrorsAndTraces) {
  std::string wrong = url();
  wrong.insert(wrong.find('@'), "-wrong");
  std::string told;
  trace::set_hook([&](const trace::Event& event) { told += trace::describe(event); });
  const sql::Pool refused(wrong);
  told += error_of<sql::ConnectFailed>(refused.query("SELECT 1")).what();
  await(single.query("SELECT 1"));
  trace::set_hook(nullptr);
  EXPECT_THAT(told, HasSubstr(either("authentication failed", "Access denied")));
  EXPECT_THAT(told, Not(HasSubstr(server->password())));
}

TEST_F(Sql, AServerThatNeverAnswersBlocksNothingAndTimesOut) {
  const os::Socket mute = os::Socket::listen(os::Address::parse("127.0.0.1:0"), 8);
  const sql::Pool stuck(either("postgres://", "mysql://") + mute.local_address().to_string(),
                        {.connect_limit = 500ms});
  const auto hanging = stuck.query("SELECT 1");
  await(sleep(1ms));
  EXPECT_TRUE(hanging.pending());
  EXPECT_THAT(error_of<sql::ConnectFailed>(hanging).what(), HasSubstr("connect_limit"));
}

TEST_F(Sql, AStatementWhoseConnectionIsCutIsNotSentAgain) {
  const int session = session_of(single);
  const auto cut = nap(single, 60);
  ASSERT_TRUE(naps_become(1));
  await(pool.execute(postgres ? "SELECT pg_terminate_backend(" + std::to_string(session) + ")"
                              : "KILL " + std::to_string(session)));
  EXPECT_THROW(await(cut), sql::ConnectionLost);
  EXPECT_NE(session_of(single), session);
  EXPECT_TRUE(naps_become(0));
}

TEST_F(Sql, WhenTheServerIsKilledEveryCallerGetsAnErrorAndServiceResumes) {
  await(single.query("SELECT 1"));  // This one is idle all through the crash.
  const sql::Transaction transaction = await(pool.begin());
  await(transaction.execute("INSERT INTO users VALUES (1, 'uncommitted')"));
  const sql::Pool three(url(), {.connections = 3});
  std::vector<Promise<sql::Result>> callers(8);
  for (int label = 0; label < 8; ++label) callers[label] = nap(three, 60, label);
  ASSERT_TRUE(naps_become(3));

  server->kill();
  for (int label = 0; label < 3; ++label) EXPECT_THROW(await(callers[label]), sql::ConnectionLost);
  for (int label = 3; label < 8; ++label) EXPECT_THROW(await(callers[label]), sql::ConnectFailed);
  EXPECT_EQ(ERR_peek_error(), 0);  // It would break the thread's other TLS connections.

  ASSERT_TRUE(server->restart());
  EXPECT_EQ(one(nap(single, 0, 8)), 8);
  EXPECT_EQ(one(nap(three, 0, 9)), 9);
  EXPECT_THROW(await(transaction.commit()), sql::ConnectionLost);
  EXPECT_EQ(users(), 0);
}

}  // namespace sql_test
