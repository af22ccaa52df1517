#include <bench/data/blocking.hpp>

#include <libpq-fe.h>
#include <mysql.h>

#include <array>
#include <charconv>
#include <stdexcept>

namespace bench {

ReadItems blocking_postgres(const Database& database, const std::string& query) {
  const std::shared_ptr<PGconn> connection(
      PQconnectdb((database.url() + "?sslmode=disable").c_str()), PQfinish);
  PQclear(PQprepare(connection.get(), "items", (query + "$1").c_str(), 0, nullptr));

  return [connection](int last) {
    const std::string text = std::to_string(last);
    const char* const parameter = text.c_str();
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecPrepared(connection.get(), "items", 1, &parameter, nullptr, nullptr, 0), PQclear);
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) {
      throw std::runtime_error(PQerrorMessage(connection.get()));
    }
    std::int64_t sum = 0;
    for (int row = 0, rows = PQntuples(result.get()); row < rows; ++row) {
      const char* const digits = PQgetvalue(result.get(), row, 0);
      int id = 0;
      std::from_chars(digits, digits + PQgetlength(result.get(), row, 0), id);
      sum += id + PQgetlength(result.get(), row, 1);
    }
    return sum;
  };
}

namespace {

class BlockingMariadb {
 public:
  BlockingMariadb(const Database& database, const std::string& query) {
    const std::string text = query + '?';
    mysql_options(connection_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    check(mysql_real_connect(connection_.get(), "127.0.0.1", "fibloop", database.password().c_str(),
                             "fibloop", database.port(), nullptr, 0) != nullptr);
    statement_.reset(mysql_stmt_init(connection_.get()));
    check(mysql_stmt_prepare(statement_.get(), text.data(), text.size()) == 0);

    MYSQL_BIND parameter{.buffer = &last_, .buffer_type = MYSQL_TYPE_LONG};
    std::array columns{MYSQL_BIND{.buffer = &id_, .buffer_type = MYSQL_TYPE_LONG},
                       MYSQL_BIND{.length = &name_length_,
                                  .buffer = name_.data(),
                                  .buffer_length = name_.size(),
                                  .buffer_type = MYSQL_TYPE_STRING}};
    check(mysql_stmt_bind_param(statement_.get(), &parameter) == 0);
    check(mysql_stmt_bind_result(statement_.get(), columns.data()) == 0);
  }

  std::int64_t read(int last) {
    last_ = last;
    check(mysql_stmt_execute(statement_.get()) == 0);
    std::int64_t sum = 0;
    while (mysql_stmt_fetch(statement_.get()) == 0) sum += id_ + static_cast<int>(name_length_);
    return sum;
  }

 private:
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

ReadItems blocking_mariadb(const Database& database, const std::string& query) {
  return [client = std::make_shared<BlockingMariadb>(database, query)](int last) {
    return client->read(last);
  };
}

}  // namespace bench
