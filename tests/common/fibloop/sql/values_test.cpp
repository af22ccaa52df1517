// Values on their way to the server and back. Both servers must give the same results.

#include <cfloat>
#include <limits>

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
    EXPECT_TRUE(round_trip(single, either("BYTEA", "LONGBLOB"), bytes) == bytes) << bytes.size();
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

TEST_F(Sql, ExpressionsGiveTheSameResultsOnBothServers) {
  await(pool.execute("DROP TABLE IF EXISTS items"));
  await(pool.execute(
      "CREATE TABLE items (cents INT, price DECIMAL(20, 2), code VARCHAR(9), sold BOOLEAN)"));
  await(pool.execute("INSERT INTO items VALUES (?, ?, ?, ?)", 100.0, 1234567890123456.0, 7, 1));
  struct Case {
    std::string expression;
    std::vector<sql::Value> parameters;
    sql::Value expected;
  };
  const std::int64_t large = std::int64_t{1} << 40;
  for (const auto& [expression, parameters, expected] :
       std::vector<Case>{{"?", {7}, 7},
                         {"?", {2.5}, 2.5},
                         {"?", {"007"}, "007"},
                         {"?", {nullptr}, nullptr},
                         {"GREATEST(?, ?)", {10, 9}, 10},
                         {"GREATEST(?, ?)", {"10", "9"}, "9"},
                         {"LEAST(?, ?)", {10, 9.5}, 9.5},
                         {"? < ?", {9, 10}, true},
                         {"? = ?", {1, 1.0}, true},
                         {"? IN (?, ?)", {1, 1.0, 2}, true},
                         {"? > ?", {UINT64_MAX, 2}, true},
                         {"5 / ?", {2.0}, 2.5},
                         {"? + ?", {0.1, 0.2}, 0.1 + 0.2},
                         {"cents * ?", {1.5}, 150.0},
                         {"cents + ?", {large}, large + 100},
                         {"cents > ?", {99.5}, true},
                         {"cents = ?", {100.5}, false},
                         {"cents = ?", {large}, false},
                         {"cents = ? * ?", {10, 10}, true},
                         {"price", {}, "1234567890123456.00"},
                         {"code = ?", {7}, true},
                         {"code NOT IN (?, ?)", {6, 7}, false},
                         {"sold = ?", {1}, true},
                         {"sold AND ?", {false}, false},
                         {"COALESCE(?, sold)", {false}, false},
                         {"COALESCE(?, ?)", {nullptr, 3}, 3},
                         {"? IS NULL", {nullptr}, true},
                         {"? IS NOT NULL", {"a"}, true},
                         {"CASE WHEN ? THEN ? ELSE ? END", {true, 10, 9}, 10},
                         {"SUBSTR(?, ?, ?)", {"abcd", 2, 2}, "bc"},
                         {"REPEAT(?, ?)", {"\\", 2}, "\\\\"}}) {
    const sql::Result result =
        await(pool.query_with("SELECT " + expression + " FROM items LIMIT 1", parameters));
    const sql::Value& value = result.rows.at(0)[0];
    EXPECT_TRUE(value == expected)
        << expression << " gave " << value.as<std::optional<std::string>>().value_or("NULL");
  }
  EXPECT_EQ(one(pool.query("SELECT AVG(cents) FROM items LIMIT ? OFFSET ?", 1, 0)), 100);
}

TEST_F(Sql, BitsAreNumbersAndASinglePrecisionNumberKeepsItsDigits) {
  await(pool.execute("DROP TABLE IF EXISTS box"));
  await(pool.execute("CREATE TABLE box (one BIT(1), eight BIT(8), most BIT(64))"));
  await(pool.execute("INSERT INTO box VALUES (?, B'00110001', B'" + std::string(64, '1') + "')",
                     true));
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
    EXPECT_TRUE(round_trip(pool, either("picture", "BLOB"), bytes) == bytes);
    EXPECT_EQ(one(pool.query("SELECT COUNT(*) FROM box WHERE content = ?", bytes)), 1);
  }
  EXPECT_TRUE(round_trip(pool, either("JSONB", "JSON"), R"(["a\\b"])") == R"(["a\\b"])");
}

}  // namespace sql_test
