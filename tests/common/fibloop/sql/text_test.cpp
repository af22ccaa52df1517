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

TEST(SqlSessionChange, IsNoneOnlyForStatementsThatAreKnownToBeHarmless) {
  using enum sql::detail::SessionChange;
  constexpr auto pg = sql::detail::Dialect::postgres;
  constexpr auto mysql = sql::detail::Dialect::mysql;
  for (const auto& [text, dialect, change] :
       {std::tuple{"select count(*) from t where a in (?) and b = 'f(x)'", pg, none},
        {"INSERT INTO shop.t (a) VALUES (lower(?)) ON CONFLICT (a) DO NOTHING", pg, none},
        {"CREATE TABLE t (a VARCHAR(9))", pg, none},
        {"SELECT 'it\\'s @a' # f(x)", mysql, none},
        {"SELECT choose_tenant(?)", pg, possible},
        {"SELECT shop.count(1)", pg, possible},
        {"SELECT 1 INTO TEMP t", pg, possible},
        {"SELECT @a := 1", mysql, possible},
        {"/*! SET @a = 1 */", mysql, possible},
        {"CALL p", mysql, possible},
        {"SET @@global.x = 1", mysql, possible},
        {"SET LOCAL ROLE r", pg, possible},
        {"/* why */ set role r", pg, intended},
        {"SELECT pg_catalog.set_config('a.b', ?, false)", pg, intended},
        {"SELECT GET_LOCK('a', 1)", mysql, intended},
        {"CREATE OR REPLACE TEMPORARY TABLE t (a INT)", mysql, intended}}) {
    EXPECT_EQ(sql::detail::Statement(text, {}, dialect).change, change) << text;
  }
}

#ifdef FIBLOOP_HAS_POSTGRES
TEST(SqlPlaceholders, AreNumberedOutsideStringsNamesAndComments) {
  const auto number_placeholders = [](const std::string& text) {
    return sql::detail::number_placeholders({text, {}, sql::detail::Dialect::postgres}).text;
  };
  EXPECT_EQ(number_placeholders("LIMIT?OFFSET?"), "LIMIT $1 OFFSET $2 ");
  EXPECT_EQ(number_placeholders("json ?? ?"), "json ?  $1 ");
  for (const std::string inert :
       {"'?''?'", R"('\')", R"(E'\'?''\'?')", R"(date'\')", R"("?""?")", "$$?$$", "$a1$ $$ ? $a1$",
        "a$b$", "$1", "/* /* ? */ ? */", "-- ?\n"}) {
    EXPECT_EQ(number_placeholders(inert + " ?"), inert + "  $1 ");
  }
  for (const std::string unfinished : {"'?", "E'?\\", "/* ?", "$a$ ?", "$"}) {
    EXPECT_EQ(number_placeholders(unfinished), unfinished);
  }
}
#endif

}  // namespace sql_test
