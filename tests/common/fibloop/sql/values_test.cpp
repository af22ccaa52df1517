// Values on their way to the server and back. Both servers must give the same results.

#include <cfloat>
#include <limits>
#include <numeric>

#include "fixture.hpp"

namespace sql_test {

TEST_F(Sql, TextComesBackUnchanged) {
  for (const char* text : {"", " padded ", R"('); DROP TABLE users; -- "\' \\ \x41 ? $1 %s)",
                           "Zoë, 日本語, שלום, 🎉", "two\r\nlines", "NULL"}) {
    EXPECT_EQ(round_trip(single, "TEXT", text).as<std::string>(), text);
  }
  EXPECT_EQ(users(), 0);
}

TEST_F(Sql, BytesComeBackUnchanged) {
  for (const std::string& bytes :
       {std::string(), std::string("\\x41"), all_bytes(256), all_bytes(10'000'000)}) {
    EXPECT_TRUE(round_trip(single, either("BYTEA", "LONGBLOB"), sql::Bytes{bytes}) == bytes)
        << bytes.size();
  }
}

TEST_F(Sql, ShortAndLongStringsInOneColumnKeepTheirLengths) {
  await(pool.execute("INSERT INTO users VALUES (1, NULL)"));
  const std::vector<int> lengths{0, 255, 256, 257, 1000};
  for (const int length : lengths) {
    await(pool.execute("INSERT INTO users VALUES (?, ?)", -length, std::string(length, 'x')));
  }
  const sql::Result result = await(pool.query("SELECT name FROM users ORDER BY id DESC"));
  EXPECT_TRUE(result.rows.at(0)[0].is_null());
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    EXPECT_EQ(result.rows.at(index + 1)[0].as<std::string>(), std::string(lengths[index], 'x'));
  }
}

TEST_F(Sql, ANulInTextIsKeptOrRefusedButNeverCutsIt) {
  const std::string text("a\0b", 3);
  if (postgres) {
    EXPECT_THROW(round_trip(single, "TEXT", text), std::invalid_argument);
  } else {
    EXPECT_TRUE(round_trip(single, "TEXT", text) == text);
  }
  const std::string statement = "DELETE FROM users" + std::string(1, '\0') + " WHERE id = 1";
  EXPECT_THROW(await(single.execute(statement)), std::invalid_argument);
}

TEST_F(Sql, NumbersComeBackUnchanged) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t number : {Limits::min(), std::int64_t{-1}, Limits::max()}) {
    EXPECT_TRUE(round_trip(single, "BIGINT", number) == number);
  }
  for (const double number : {0.1, -DBL_MAX, DBL_MIN}) {
    EXPECT_TRUE(round_trip(single, "DOUBLE PRECISION", number) == number);
  }
  const std::string widest = either("NUMERIC(20)", "BIGINT UNSIGNED");
  EXPECT_EQ(round_trip(single, widest, UINT64_MAX).as<std::uint64_t>(), UINT64_MAX);
}

TEST_F(Sql, OtherTypesHaveTheSameFormOnBothServers) {
  EXPECT_TRUE(round_trip(single, "BOOLEAN", true) == 1);
  EXPECT_TRUE(round_trip(single, "SMALLINT", -7) == -7);
  EXPECT_TRUE(round_trip(single, "INT", std::optional<int>()).is_null());
  EXPECT_TRUE(round_trip(single, "DECIMAL(30, 2)", "12345678901234567890.10") ==
              "12345678901234567890.10");
  EXPECT_TRUE(round_trip(single, "DATE", "2024-02-29") == "2024-02-29");
  EXPECT_TRUE(round_trip(single, either("TIMESTAMP(6)", "DATETIME(6)"),
                         "2024-02-29 23:59:58.123456") == "2024-02-29 23:59:58.123456");
}

/// The server's answer to a query of one value: that value's text, NULL, or the state of its error.
std::string answer_to(const Promise<sql::Result>& query) try {
  return await(query).rows.at(0)[0].as<std::optional<std::string>>().value_or("NULL");
} catch (const sql::Error& error) {
  return "error " + error.sqlstate;
}

TEST_F(Sql, AParameterGivesWhatItsLiteralGives) {
  await(pool.execute_script(
      "DROP TABLE IF EXISTS items;"
      "CREATE TABLE items (cents INT, small SMALLINT, amount DECIMAL(20, 8), code VARCHAR(9),"
      " sold BOOLEAN, day DATE);"
      "INSERT INTO items VALUES (100, 7, 123456789012.12345678, '7', TRUE, '2024-02-29')"));
  const std::vector<std::pair<sql::Value, std::string>> values{
      {0, "0"},
      {1, "1"},
      {-7, "(-7)"},
      {40'000, "40000"},
      {std::int64_t{1} << 40, "1099511627776"},
      {UINT64_MAX, "18446744073709551615"},
      {1.0, "1.0"},
      {0.1, "0.1"},
      {100.5, "100.5"},
      {1e-8, "0.00000001"},
      {true, "TRUE"},
      {false, "FALSE"},
      {nullptr, "NULL"},
      {"7", "'7'"},
      {"007", "'007'"},
      {"it's", "'it''s'"},
      {"2024-02-29", "'2024-02-29'"}};
  std::vector<std::string> expressions{"?",
                                       "amount + ?",
                                       "cents * ?",
                                       "cents = ?",
                                       "cents > ?",
                                       "small = ?",
                                       "code = ?",
                                       "code NOT IN ('6', ?)",
                                       "sold = ?",
                                       "sold AND ?",
                                       "day = ?",
                                       "GREATEST(9, ?)",
                                       "COALESCE(?, cents)",
                                       "COALESCE(?, code)",
                                       "CASE WHEN sold THEN ? ELSE cents END",
                                       "SUBSTR('abcd', ?, 2)",
                                       "ROUND(amount, ?)",
                                       "CAST(? AS DECIMAL(30, 9))"};
  if (postgres) expressions.emplace_back(R"(jsonb_set('{}', '{dark}', to_jsonb(sold AND ?)))");
  if (postgres) expressions.emplace_back(R"(jsonb_set('{}', '{dark}', ?))");
  if (!postgres) expressions.emplace_back("JSON_SET('{}', '$.dark', ?)");

  const sql::Session session = await(pool.session());
  for (const std::string& expression : expressions) {
    const std::string text = "SELECT " + expression + " FROM items";
    for (const auto& [value, literal] : values) {
      const std::string written = std::string(text).replace(text.find('?'), 1, literal);
      const std::string expected = answer_to(session.query(written));
      EXPECT_EQ(answer_to(pool.query(text, value)), expected) << written;
      EXPECT_EQ(answer_to(session.query(sql::prepared(text), value)), expected)
          << "kept: " << written;
    }
  }
  EXPECT_EQ(one(pool.query("SELECT AVG(cents) FROM items LIMIT ? OFFSET ?", 1, 0)), 100);
}

TEST_F(Sql, NumbersStayNumbersAndKeepTheirDigitsOnBothServers) {
  EXPECT_EQ(one(pool.query("SELECT GREATEST(?, ?)", 10, 9)), 10);
  EXPECT_EQ(one(pool.query("SELECT GREATEST(?, ?)", "10", "9")), 9);
  EXPECT_EQ(one<double>(pool.query("SELECT 5 / ?", 2.0)), 2.5);
  EXPECT_EQ(one<double>(pool.query("SELECT ? + ?", 0.1, 0.2)), 0.3);
  EXPECT_TRUE(round_trip(pool, "DECIMAL(20, 2)", 1234567890123456.0) == "1234567890123456.00");
  await(pool.execute("UPDATE box SET content = content + ?", 0.01));
  EXPECT_EQ(one<std::string>(pool.query("SELECT content FROM box")), "1234567890123456.01");
  if (!postgres) return;
  EXPECT_EQ(one<std::string>(pool.query(
                "WITH added AS (INSERT INTO box VALUES (?) RETURNING content) SELECT * FROM added",
                1234567890123456.0)),
            "1234567890123456.00");
  EXPECT_EQ(one<double>(pool.query("SELECT ?", -HUGE_VAL)), -HUGE_VAL);
}

TEST_F(Sql, AStringOrNullThatNothingGivesATypeNeedsACastOnPostgres) {
  if (postgres) {
    EXPECT_THAT(error_of<sql::Error>(pool.query("SELECT ? IS NULL", "a")).what(),
                HasSubstr("?::text"));
  }
  const std::string test = either("SELECT ?::text IS NULL", "SELECT ? IS NULL");
  EXPECT_FALSE(one<bool>(pool.query(test, "a")));
  EXPECT_TRUE(one<bool>(pool.query(test, nullptr)));
}

TEST_F(Sql, ABitIsTheSameNumberHoweverItIsSelected) {
  if (postgres) GTEST_SKIP() << "PostgreSQL writes bits in one way";
  await(pool.execute_script(
      "DROP TABLE IF EXISTS box; CREATE TABLE box (id INT, flag BIT(1), wide BIT(16));"
      "INSERT INTO box VALUES (0, 0, 12594), (1, 1, 12594)"));  // Its two bytes are "12".
  for (const char* form :
       {"SELECT {0} FROM box WHERE id = ?", "SELECT (SELECT {0} FROM box WHERE id = ?)",
        "SELECT MAX({0}) FROM box WHERE id = ?", "SELECT COALESCE({0}, {0}) FROM box WHERE id = ?",
        "SELECT CASE WHEN TRUE THEN {0} END FROM box WHERE id = ?",
        "SELECT MAX({0}) FROM box WHERE id = ? GROUP BY wide ORDER BY RAND()",
        "SELECT * FROM (SELECT MAX({0}) FROM box WHERE id = ?) AS derived",
        "SELECT {0} FROM box WHERE id = ? UNION SELECT {0} FROM box WHERE FALSE"}) {
    for (const int id : {0, 1}) {
      EXPECT_EQ(one(pool.query(fmt::format(fmt::runtime(form), "flag"), id)), id) << form;
      EXPECT_EQ(one(pool.query(fmt::format(fmt::runtime(form), "wide"), id)), 12594) << form;
    }
  }
}

TEST_F(Sql, ABitWhoseBytesCouldBeDigitsIsRefusedAndNotGuessed) {
  if (postgres) GTEST_SKIP() << "PostgreSQL writes bits in one way";
  await(pool.execute_script(
      "DROP TABLE IF EXISTS box; CREATE TABLE box (flag BIT(1), wide BIT(16), odd BIT(16));"
      "INSERT INTO box VALUES (0, 300, 12594)"));  // The last one's two bytes are "12".
  for (const std::string function : {"MAX({}) OVER ()", "LAG({}, 0) OVER (ORDER BY flag)"}) {
    const auto select = [&](const char* column, const char* rest = "") {
      return pool.query("SELECT " + fmt::format(fmt::runtime(function), column) + rest +
                        " FROM box");
    };
    EXPECT_FALSE(one<bool>(select("flag")));
    EXPECT_EQ(one(select("wide")), 300);
    EXPECT_THROW(one(select("odd")), sql::TypeError);
    EXPECT_EQ(one(select("odd", " + 0")), 12594);
  }
}

TEST_F(Sql, AnUpdateOfAListLocksOnlyItsRows) {
  for (int id = 1; id <= 20; ++id) await(add_user(pool, id));
  const sql::Transaction holder = await(pool.begin());
  EXPECT_EQ(
      await(holder.execute("UPDATE users SET name = 'b' WHERE id=any (?)", std::vector{1, 2})), 2);
  EXPECT_EQ(one(pool.query("SELECT id FROM users WHERE id = 9 FOR UPDATE NOWAIT")), 9);
}

TEST_F(Sql, BitsAreNumbersAndASinglePrecisionNumberKeepsItsDigits) {
  await(pool.execute("DROP TABLE IF EXISTS box"));
  await(pool.execute("CREATE TABLE box (one BIT(1), eight BIT(8), most BIT(64))"));
  await(
      pool.execute("INSERT INTO box VALUES (B'1', B'00110001', B'" + std::string(64, '1') + "')"));
  const sql::Row row = await(pool.query("SELECT * FROM box")).rows.at(0);
  EXPECT_TRUE(std::ranges::equal(row.values(), std::vector<sql::Value>{1, 49, UINT64_MAX}));
  EXPECT_TRUE(round_trip(pool, either("REAL", "FLOAT"), 0.1) == 0.1);
}

TEST_F(Sql, BytesAreBytesInADomainAndBackslashesAreTextElsewhere) {
  if (postgres) await(pool.execute("CREATE DOMAIN blob AS bytea"));
  if (postgres) await(pool.execute("CREATE DOMAIN picture AS blob"));
  for (const std::string& bytes :
       std::vector<std::string>{"a\\\\b", "\\x41", "\\101", "\xff", "\xed\xa0\x80", "\xc0\x80",
                                "\xe2\x82", "é", all_bytes(256)}) {
    EXPECT_TRUE(round_trip(pool, either("picture", "BLOB"), sql::Bytes{bytes}) == bytes);
    const sql::Value read = await(pool.query("SELECT content FROM box")).rows.at(0)[0];
    EXPECT_EQ(read.as<sql::Bytes>(), sql::Bytes{bytes});
    EXPECT_EQ(one(pool.query("SELECT COUNT(*) FROM box WHERE content = ?", read)), 1);
  }
  EXPECT_TRUE(round_trip(pool, either("JSONB", "JSON"), R"(["a\\b"])") == R"(["a\\b"])");
}

TEST_F(Sql, BytesAreNotTranslatedForADatabaseInAnotherEncoding) {
  await(sql::Pool(admin_url())
            .execute(either("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0",
                            "CREATE DATABASE latin CHARACTER SET latin1")));
  const sql::Pool latin(admin_url().substr(0, admin_url().rfind('/')) + "/latin");
  EXPECT_TRUE(round_trip(latin, either("BYTEA", "BLOB"), sql::Bytes{"\xC3\xA9"}) == "\xC3\xA9");
  EXPECT_TRUE(round_trip(latin, "TEXT", "é") == "é");
}

TEST_F(Sql, ATimePointIsTheSameInstantInEveryColumnAndZone) {
  using namespace std::chrono;
  const sys_time<microseconds> instant = sys_days(2024y / 2 / 29) + 23h + 59min + 58'123'456us;
  const std::string with_zone = either("TIMESTAMPTZ", "TIMESTAMP(6)");
  const std::string without_zone = either("TIMESTAMP", "DATETIME(6)");
  const sql::Pool utc(url(), {.on_connect = {set_zone_to("+00:00")}});
  const sql::Pool east(url(), {.on_connect = {set_zone_to("+05:30")}});
  for (const sql::Pool& writer : {utc, postgres ? east : utc}) {
    EXPECT_EQ(round_trip(writer, with_zone, instant).as<system_clock::time_point>(), instant);
    EXPECT_EQ(one<double>(east.query(either("SELECT EXTRACT(EPOCH FROM content) FROM box",
                                            "SELECT UNIX_TIMESTAMP(content) FROM box"))),
              1709251198.123456);
    const sql::Value plain = round_trip(writer, without_zone, instant);
    EXPECT_TRUE(plain == "2024-02-29 23:59:58.123456");
    EXPECT_EQ(plain.as<system_clock::time_point>(), instant);
  }
  EXPECT_EQ(round_trip(east, "DATE", 2024y / 2 / 29).as<year_month_day>(), 2024y / 2 / 29);
  EXPECT_EQ(round_trip(east, "DATE", sys_days(1y / 1 / 1)).as<sys_days>(), sys_days(1y / 1 / 1));
}

TEST_F(Sql, MysqlRefusesTimePointsWhileItsSessionIsNotInUtc) {
  if (postgres) GTEST_SKIP() << "PostgreSQL gives each time's offset";
  using Time = std::chrono::sys_seconds;
  const sql::Pool utc(url(), {.connections = 1, .on_connect = {set_zone_to("+00:00")}});
  const sql::Session session = await(utc.session());
  await(session.execute(set_zone_to("+05:30")));
  EXPECT_THAT(error_of<std::invalid_argument>(session.query("SELECT ?", Time())).what(),
              HasSubstr("on_connect"));
  EXPECT_THROW(one<Time>(session.query("SELECT FROM_UNIXTIME(0)")), sql::TypeError);
  EXPECT_EQ(one<std::string>(session.query("SELECT FROM_UNIXTIME(0)")), "1970-01-01 05:30:00");
  await(session.close());
  EXPECT_EQ(one<Time>(utc.query("SELECT FROM_UNIXTIME(0)")), Time());

  // With no option, it goes by the zone of the server's machine.
  const bool is_utc = one<std::string>(pool.query("SELECT @@system_time_zone")) == "UTC";
  EXPECT_EQ(outcome_of([&] { await(pool.query("SELECT ?", Time())); }).ok(), is_utc);
}

TEST_F(Sql, AListIsAParameterForAny) {
  const std::vector<std::string> names{"", "NULL", "a,b", "{\"q\"}", "back\\slash", "Zoë ?"};
  if (!postgres)
    await(pool.execute("ALTER TABLE users MODIFY name TEXT COLLATE utf8mb4_unicode_ci"));
  for (int id = 0; id < std::ssize(names); ++id) {
    await(pool.execute("INSERT INTO users VALUES (?, ?)", id, names[id]));
  }
  const auto count = [&](const std::string& condition, const auto& list) {
    return one(pool.query("SELECT COUNT(*) FROM users WHERE id >= ? AND " + condition + " LIMIT ?",
                          0, list, 9));
  };
  EXPECT_EQ(count("name = ANY(?)", names), 6);
  EXPECT_EQ(count("id = ANY(?)", std::vector<std::int64_t>{1, 3, std::int64_t{1} << 40}), 2);
  EXPECT_EQ(count("id = ANY(?)", std::vector{1.0, 2.5}), 1);
  EXPECT_EQ(count("id = ANY(?)", std::vector<std::optional<int>>{std::nullopt, 4}), 1);
  EXPECT_EQ(count("id = ANY(?)", std::vector<int>{}), 0);
  EXPECT_EQ(count("id <> ALL(?)", std::vector<int>{}), 6);
  EXPECT_EQ(count("id <> ALL(?)", std::vector{0, 1}), 4);
  std::vector<int> many(10'000);
  std::iota(many.begin(), many.end(), 1);
  EXPECT_EQ(count("id = ANY(?)", many), 5);

  const sql::Bytes bytes{all_bytes(256)};
  round_trip(pool, either("BYTEA", "BLOB"), bytes);
  EXPECT_EQ(await(pool.execute("SELECT 1 FROM box WHERE content = ANY(?)",
                               std::vector{sql::Bytes{"a"}, bytes})),
            1);
  round_trip(pool, "DATE", "2024-02-29");
  EXPECT_EQ(
      await(pool.execute("SELECT 1 FROM box WHERE content = ANY(?)", std::vector{2024y / 2 / 29})),
      1);
}

}  // namespace sql_test
