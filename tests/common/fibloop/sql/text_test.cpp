// What needs no server: values, URLs and placeholders.

#include <fibloop/io/server_url.hpp>
#include <fibloop/sql/placeholders.hpp>

#include "fixture.hpp"

namespace sql_test {

TEST(SqlValue, ConvertsOnlyWhenNothingIsLost) {
  EXPECT_EQ(sql::Value("42").as<int>(), 42);
  EXPECT_EQ(sql::Value(3.0).as<int>(), 3);
  EXPECT_EQ(sql::Value(3).as<double>(), 3.0);
  EXPECT_EQ(sql::Value().as<std::optional<int>>(), std::nullopt);
  EXPECT_EQ(sql::Value(1).as<std::optional<bool>>(), true);
  for (const sql::Value& misfit :
       std::vector<sql::Value>{nullptr, 3.5, 1LL << 31, UINT64_MAX, "4x", ""}) {
    EXPECT_THROW(misfit.as<int>(), sql::TypeError);
  }
  EXPECT_THROW(sql::Value(-1).as<unsigned>(), sql::TypeError);
  EXPECT_THROW(sql::Value().as<std::string>(), sql::TypeError);
}

TEST(SqlValue, AColumnThatIsMissingOrAmbiguousIsAnError) {
  const sql::Row row(std::make_shared<std::vector<std::string>>(2, "id"), {1, 2});
  EXPECT_THROW(row["id"], std::out_of_range);
  EXPECT_THROW(row["name"], std::out_of_range);
  EXPECT_THROW(row[2], std::out_of_range);
}

TEST(SqlUrl, IsReadAsPeopleWriteIt) {
  const ServerUrl url(" MySQL://ada:p@ss:w%2Frd#@[::1]:3307/my%20db?a=1&b=\r\n");
  EXPECT_EQ(url.scheme, "mysql");
  EXPECT_EQ(url.user, "ada");
  EXPECT_EQ(url.password, "p@ss:w/rd#");
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.port, 3307);
  EXPECT_EQ(url.path, "my db");
  EXPECT_EQ(url.options, (std::map<std::string, std::string>{{"a", "1"}, {"b", ""}}));
}

TEST(SqlUrl, ABadOneIsRefusedWithoutQuotingIt) {
  for (const char* url :
       {"", "ada:secret@host", "oracle://ada:secret@host", "mysql://ada:secret",
        "mysql://host:70000", "mysql://ada:secret%@host", "mysql://ada:secret%00@host",
        "mysql://ada:1/secret@host", "mysql://:secret@host?sslmode=yes",
        "postgres://:secret@host?colour=red", "postgres://host?password=top&secret"}) {
    EXPECT_THAT([&] { sql::Pool{url}; },
                ThrowsMessage<std::invalid_argument>(Not(HasSubstr("secret"))))
        << url;
  }
}

#ifdef FIBLOOP_HAS_POSTGRES
TEST(SqlPlaceholders, AreNumberedOutsideStringsNamesAndComments) {
  using sql::detail::number_placeholders;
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
