#include <bench/data/blocking.hpp>

#include <libpq-fe.h>
#include <mysql.h>

#include <array>
#include <charconv>
#include <stdexcept>

namespace bench {
namespace {

class BlockingPostgres final : public BlockingClient {
 public:
  BlockingPostgres(const Database& database, const std::string& query) {
    connection_.reset(PQconnectdb((database.url() + "?sslmode=disable").c_str()));
    const std::string text = query + "$1";
    checked(PQprepare(connection_.get(), "items", text.c_str(), 0, nullptr), PGRES_COMMAND_OK);
  }

  std::int64_t read(int last) override {
    const std::string digits_of_last = std::to_string(last);
    const char* const parameter = digits_of_last.c_str();
    const Answer result =
        checked(PQexecPrepared(connection_.get(), "items", 1, &parameter, nullptr, nullptr, 0),
                PGRES_TUPLES_OK);
    std::int64_t sum = 0;
    for (int row = 0, rows = PQntuples(result.get()); row < rows; ++row) {
      const char* const digits = PQgetvalue(result.get(), row, 0);
      int id = 0;
      std::from_chars(digits, digits + PQgetlength(result.get(), row, 0), id);
      sum += id + PQgetlength(result.get(), row, 1);
    }
    return sum;
  }

 private:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  Answer checked(PGresult* result, ExecStatusType expected) const {
    Answer answer(result, PQclear);
    if (PQresultStatus(result) != expected)
      throw std::runtime_error(PQerrorMessage(connection_.get()));
    return answer;
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

class BlockingMariadb final : public BlockingClient {
 public:
  BlockingMariadb(const Database& database, const std::string& query) {
    mysql_options(connection_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    check(mysql_real_connect(connection_.get(), "127.0.0.1", "fibloop", database.password().c_str(),
                             "fibloop", database.port(), nullptr, 0) != nullptr);
    statement_.reset(mysql_stmt_init(connection_.get()));
    const std::string text = query + '?';
    check(mysql_stmt_prepare(statement_.get(), text.data(), text.size()) == 0);
    bind_parameter();
    bind_columns();
  }

  std::int64_t read(int last) override {
    last_ = last;
    check(mysql_stmt_execute(statement_.get()) == 0);
    std::int64_t sum = 0;
    while (mysql_stmt_fetch(statement_.get()) == 0) sum += id_ + static_cast<int>(name_length_);
    return sum;
  }

 private:
  void bind_parameter() {
    MYSQL_BIND parameter{.buffer = &last_, .buffer_type = MYSQL_TYPE_LONG};
    check(mysql_stmt_bind_param(statement_.get(), &parameter) == 0);
  }

  void bind_columns() {
    std::array columns{MYSQL_BIND{.buffer = &id_, .buffer_type = MYSQL_TYPE_LONG},
                       MYSQL_BIND{.length = &name_length_,
                                  .buffer = name_.data(),
                                  .buffer_length = name_.size(),
                                  .buffer_type = MYSQL_TYPE_STRING}};
    check(mysql_stmt_bind_result(statement_.get(), columns.data()) == 0);
  }

  void check(bool worked) const {
    if (!worked) throw std::runtime_error(mysql_error(connection_.get()));
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{mysql_init(nullptr), mysql_close};
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_{nullptr, mysql_stmt_close};
  int last_ = 0;
  int id_ = 0;
  std::array<char, 64> name_{};
  unsigned long name_length_ = 0;
};

}  // namespace

std::unique_ptr<BlockingClient> connect_blocking(const std::string& kind, const Database& database,
                                                 const std::string& query) {
  if (kind == "postgres") return std::make_unique<BlockingPostgres>(database, query);
  return std::make_unique<BlockingMariadb>(database, query);
}

}  // namespace bench
