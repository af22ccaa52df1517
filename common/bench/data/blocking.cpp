#include <bench/data/blocking.hpp>

#include <libpq-fe.h>
#include <mysql.h>

#include <array>
#include <charconv>
#include <stdexcept>

namespace bench {

ReadItems blocking_postgres(const Database& database, const std::string& query,
                            Preparing preparing) {
  const std::shared_ptr<PGconn> connection(
      PQconnectdb((database.url() + "?sslmode=disable").c_str()), PQfinish);
  const std::string text = query + "$1";
  PQclear(PQprepare(connection.get(), "items", text.c_str(), 0, nullptr));

  return [connection, text, preparing](int last) {
    const std::string digits_of_last = std::to_string(last);
    const char* const parameter = digits_of_last.c_str();
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        preparing == Preparing::once
            ? PQexecPrepared(connection.get(), "items", 1, &parameter, nullptr, nullptr, 0)
            : PQexecParams(connection.get(), text.c_str(), 1, nullptr, &parameter, nullptr, nullptr,
                           0),
        PQclear);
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
  BlockingMariadb(const Database& database, const std::string& query, Preparing preparing)
      : text_(query + '?'), preparing_(preparing) {
    mysql_options(connection_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    check(mysql_real_connect(connection_.get(), "127.0.0.1", "fibloop", database.password().c_str(),
                             "fibloop", database.port(), nullptr, 0) != nullptr);
    statement_.reset(mysql_stmt_init(connection_.get()));
    check(mysql_stmt_prepare(statement_.get(), text_.data(), text_.size()) == 0);
    bind_parameter();
    bind_columns();
  }

  std::int64_t read(int last) {
    last_ = last;
    if (preparing_ == Preparing::once) {
      check(mysql_stmt_execute(statement_.get()) == 0);
    } else {
      const unsigned parameters = 1;
      mysql_stmt_attr_set(statement_.get(), STMT_ATTR_PREBIND_PARAMS, &parameters);
      bind_parameter();
      check(mariadb_stmt_execute_direct(statement_.get(), text_.data(), text_.size()) == 0);
      bind_columns();
    }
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

  std::string text_;
  Preparing preparing_;
  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_{mysql_init(nullptr), mysql_close};
  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_{nullptr, mysql_stmt_close};
  int last_ = 0;
  int id_ = 0;
  std::array<char, 64> name_{};
  unsigned long name_length_ = 0;
};

}  // namespace

ReadItems blocking_mariadb(const Database& database, const std::string& query,
                           Preparing preparing) {
  return [client = std::make_shared<BlockingMariadb>(database, query, preparing)](int last) {
    return client->read(last);
  };
}

}  // namespace bench
