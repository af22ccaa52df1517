// What needs no server: values, URLs and placeholders.

#include <fibloop/sql/detail/placeholders.hpp>
#include <fibloop/url/server_url.hpp>

#include "fixture.hpp"

namespace sql_test {

TEST(SqlValue, ConvertsOnlyWhenNothingIsLost) {
  EXPECT_EQ(sql::Value("42").as<int>(), 42);
  EXPECT_EQ(sql::Value(3.0).as<int>(), 3);
  EXPECT_EQ(sql::Value("10.00").as<int>(), 10);
  EXPECT_EQ(sql::Value("0.0").as<bool>(), false);
  EXPECT_EQ(sql::Value(1e16).as<std::int64_t>(), 10'000'000'000'000'000);
  EXPECT_EQ(sql::Value(-0.0).as<unsigned>(), 0);
  EXPECT_EQ(sql::Value(3).as<double>(), 3.0);
  EXPECT_EQ(sql::Value(0.1 + 0.2).as<double>(), 0.1 + 0.2);
  EXPECT_EQ(sql::Value().as<std::optional<int>>(), std::nullopt);
  EXPECT_EQ(sql::Value(1).as<std::optional<bool>>(), true);
  for (const sql::Value& misfit : std::vector<sql::Value>{
           nullptr, 3.5, 1LL << 31, UINT64_MAX, "4x", "", "10.01", ".", "1.0e1", 1e300, HUGE_VAL}) {
    EXPECT_THROW(misfit.as<int>(), sql::TypeError);
  }
  EXPECT_THROW(sql::Value(-1).as<unsigned>(), sql::TypeError);
  EXPECT_THROW(sql::Value().as<std::string>(), sql::TypeError);
}

TEST(SqlValue, OnlyAStringCanBeViewed) {
  EXPECT_EQ(sql::Value("text").as<std::string_view>(), "text");
  EXPECT_EQ(sql::Value().as<std::optional<std::string_view>>(), std::nullopt);
  EXPECT_THROW(sql::Value(7).as<std::string_view>(), sql::TypeError);
  EXPECT_THROW(sql::Value().as<std::string_view>(), sql::TypeError);
}

TEST(SqlValue, AColumnThatIsMissingOrAmbiguousIsAnError) {
  const sql::Row row(std::make_shared<std::vector<std::string>>(2, "id"), {1, 2});
  EXPECT_THROW(row["id"], std::out_of_range);
  EXPECT_THROW(row["name"], std::out_of_range);
  EXPECT_THROW(row[2], std::out_of_range);
}

TEST(SqlUrl, IsReadAsPeopleWriteIt) {
  const ServerUrl url(" MySQL://ada:p@ss:w%2Frd#@[::1]:3307,spare/my%20db?a=1&b=\r\n");
  EXPECT_EQ(url.scheme, "mysql");
  EXPECT_EQ(url.user, "ada");
  EXPECT_EQ(url.password, "p@ss:w/rd#");
  EXPECT_EQ(url.hosts, (std::vector<ServerUrl::Host>{{"::1", 3307}, {"spare", 0}}));
  EXPECT_EQ(url.path, "my db");
  EXPECT_EQ(url.options, (std::map<std::string, std::string>{{"a", "1"}, {"b", ""}}));
}

TEST(SqlUrl, ABadOneIsRefusedWithoutQuotingIt) {
  for (const char* url :
       {"", "ada:secret@host", "oracle://ada:secret@host", "mysql://ada:secret",
        "mysql://host:70000", "mysql://ada:secret%@host", "mysql://ada:secret%00@host",
        "mysql://ada:1/secret@host", "mysql://:secret@host?sslmode=yes",
        "postgres://:secret@host?colour=red", "postgres://host?password=top&secret",
        "mysql://:secret@far?socket=/run/my.sock", "mysql://:secret@?socket=my.sock"}) {
    EXPECT_THAT([&] { sql::Pool{url}; },
                ThrowsMessage<std::invalid_argument>(Not(HasSubstr("secret"))))
        << url;
  }
  EXPECT_THROW(sql::Pool("mysql://?socket=" + std::string(108, '/')), std::invalid_argument);
}

TEST(SqlValue, ReadsTimesWithAndWithoutAnOffset) {
  using namespace std::chrono;
  const sys_time<microseconds> noon = sys_days(2024y / 2 / 29) + 12h;
  for (const char* text : {"2024-02-29 12:00:00", "2024-02-29 12:00:00.000000+00",
                           "2024-02-29 17:30:00+05:30", "2024-02-28 23:00:00-13"}) {
    EXPECT_EQ(sql::Value(text).as<sys_seconds>(), noon) << text;
  }
  EXPECT_EQ(sql::Value("2024-02-29 12:00:00.25").as<system_clock::time_point>(), noon + 250ms);
  EXPECT_EQ(sql::Value(noon + 999ns).as<sys_seconds>(), noon);
  EXPECT_EQ(sql::Value("2024-02-29").as<year_month_day>(), 2024y / 2 / 29);
  for (const sql::Value& misfit : std::vector<sql::Value>{
           "2024-02-29 12:00:00.25", "2023-02-29", "0000-00-00", "infinity", "12:00:00", "",
           "0044-03-15 BC", "29.02.2024", "12024-01-01", 20240229, nullptr}) {
    EXPECT_THROW(misfit.as<sys_seconds>(), sql::TypeError);
  }
  EXPECT_THROW(sql::Value(noon).as<year_month_day>(), sql::TypeError);
  EXPECT_THROW(sql::Value("9999-12-31").as<sys_time<nanoseconds>>(), sql::TypeError);
  EXPECT_THROW(sql::Value(2023y / 2 / 29), std::invalid_argument);
  EXPECT_THROW(sql::Value(sys_days(10000y / 1 / 1) + 1s), std::invalid_argument);
}

TEST(SqlPlaceholders, AreNumberedOutsideStringsNamesAndComments) {
  using sql::detail::number_placeholders;
  EXPECT_EQ(number_placeholders("LIMIT?OFFSET?", 2), "LIMIT $1 OFFSET $2 ");
  EXPECT_EQ(number_placeholders("json ?? ?", 1), "json ?  $1 ");
  for (const std::string inert :
       {"'?''?'", R"('\')", R"(E'\'?''\'?')", R"(date'\')", R"("?""?")", "$$?$$", "$a1$ $$ ? $a1$",
        "a$b$", "$1", "/* /* ? */ ? */", "-- ?\n"}) {
    EXPECT_EQ(number_placeholders(inert + " ?", 1), inert + "  $1 ");
  }
  for (const std::string unfinished : {"'?", "E'?\\", "/* ?", "$a$ ?", "$"}) {
    EXPECT_EQ(number_placeholders(unfinished, 0), unfinished);
  }
}

}  // namespace sql_test
