// The PostgreSQL driver, on libpq's asynchronous calls.

#include <libpq-fe.h>
#include <openssl/ssl.h>

#include <unordered_map>

#include <fibloop/sql/placeholders.hpp>
#include <fibloop/sql/session.hpp>

namespace fibloop::sql::detail {
namespace {

using PgConnection = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// The server fixes the types of a statement's parameters when it is prepared, and does not tell us
// when a column's type changes. The old type may then refuse a value that the new one would take.
// So prepare again after our own pool's changes, and now and then.
constexpr std::chrono::seconds prepared_lifetime{5};

// The protocol counts parameters in 16 bits. And libpq takes a description of more than 30,000
// bytes, at four for each parameter, for a broken connection.
constexpr std::size_t most_parameters = 65'535;
constexpr std::ptrdiff_t most_described = 7'000;

// From the catalogue pg_type, where they never change.
enum PgType : Oid {
  boolean = 16,
  bytea,
  int8 = 20,
  int2,
  int4 = 23,
  plain_text = 25,
  float4 = 700,
  float8,
  varchar = 1043
};

/// Whether reading the value as this type leaves it as it is. As an integer, "007" would become 7.
bool is_unchanged_as(const Value& value, Oid type) {
  if (value.is_null() || type == plain_text || type == varchar) return true;
  return std::holds_alternative<std::int64_t>(value.data()) &&
         (type == int2 || type == int4 || type == int8);
}

std::string last_error(const PGconn* connection) {
  const std::string_view message = PQerrorMessage(connection);
  return std::string(message.substr(0, message.find('\n')));
}

std::string error_field(const PGresult* result, int field) {
  const char* const text = PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

template <typename Number>
Number parse_number(std::string_view text) {
  Number number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string unescape_bytes(const char* text) {
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return {reinterpret_cast<const char*>(bytes.get()), size};
}

Value read_column(const PGresult* row, int column) {
  if (PQgetisnull(row, 0, column) != 0) return {};
  const char* const start = PQgetvalue(row, 0, column);
  const std::string_view text(start, PQgetlength(row, 0, column));
  switch (PQftype(row, column)) {
    case boolean:
      return text == "t";
    case int2:
    case int4:
    case int8:
      return parse_number<std::int64_t>(text);
    case float4:
    case float8:
      return parse_number<double>(text);
    case bytea:
      return unescape_bytes(start);
    default:
      return text;
  }
}

Row::Names column_names(const PGresult* row) {
  auto names = std::make_shared<std::vector<std::string>>(PQnfields(row));
  for (int column = 0; column < PQnfields(row); ++column) (*names)[column] = PQfname(row, column);
  return names;
}

bool changes_tables(std::string_view tag) {
  return tag.starts_with("ALTER") || tag.starts_with("CREATE") || tag.starts_with("DROP");
}

/// The server found, before running a prepared statement, that its tables have changed shape.
struct StalePlan : Error {
  using Error::Error;
};

class PostgresSession final : public Session {
 public:
  PostgresSession(PgConnection connection, std::shared_ptr<TimePoint> last_change)
      : Session(PQsocket(connection.get())),
        connection_(std::move(connection)),
        last_change_(std::move(last_change)) {
    PQsetnonblocking(pg(), 1);
    PQsetNoticeProcessor(pg(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  }

  void set_up() override {
    command("SET standard_conforming_strings = on");  // As number_placeholders reads them.
    try {
      // Now closing the connection stops its statement. PQcancel would block.
      command("SET client_connection_check_interval = 100");
    } catch (const ConnectionLost&) {
      throw;
    } catch (const Error&) {
      trace::note("finds that this server finishes cancelled statements");  // Before version 14.
    }
  }

  void run(const std::string& text, std::span<const Value> parameters,
           ResultBuilder& builder) override {
    if (parameters.size() > most_parameters) {
      throw std::invalid_argument("a statement may have at most 65,535 parameters");
    }
    try {
      execute(prepare(text), parameters, builder);
    } catch (const StalePlan&) {
      prepared_.clear();
      if (in_transaction()) throw;
      execute(prepare(text), parameters, builder);
    } catch (const Error&) {
      prepared_.erase(text);  // Its parameters' types may be out of date.
      throw;
    }
  }

  void command(const char* text) override { finish(PQsendQuery(pg(), text)); }

  bool in_transaction() const override { return PQtransactionStatus(pg()) != PQTRANS_IDLE; }

 private:
  struct Prepared {
    std::string name;
    std::string text;
    std::vector<Oid> types;  // Of its parameters.
  };

  PGconn* pg() const { return connection_.get(); }

  const Prepared& prepare(const std::string& text) {
    const TimePoint now = Loop::current().now();
    if (prepared_since_ <= std::max(*last_change_, now - prepared_lifetime)) prepared_.clear();
    if (prepared_.empty()) prepared_since_ = now;
    if (const auto found = prepared_.find(text); found != prepared_.end()) return found->second;
    if (names_used_ >= most_prepared) {
      command("DEALLOCATE ALL");
      prepared_.clear();
      names_used_ = 0;
    }
    Prepared statement{"fibloop_" + std::to_string(++names_used_), number_placeholders(text)};
    const char* const name = statement.name.c_str();
    finish(PQsendPrepare(pg(), name, statement.text.c_str(), 0, nullptr));
    statement.types =
        std::ranges::count(text, '?') <= most_described ? describe(name) : look_up(statement.name);
    return prepared_[text] = std::move(statement);
  }

  /// The types of a prepared statement's parameters.
  std::vector<Oid> describe(const char* name) {
    const PgResult description = finish(PQsendDescribePrepared(pg(), name));
    std::vector<Oid> types(PQnparams(description.get()));
    for (int index = 0; index < std::ssize(types); ++index) {
      types[index] = PQparamtype(description.get(), index);
    }
    return types;
  }

  /// The same, from the server's catalogue: slower, but for any number of them.
  std::vector<Oid> look_up(const std::string& name) {
    const std::string query =
        "SELECT unnest(parameter_types)::oid FROM pg_prepared_statements WHERE name = '" + name +
        "'";
    const PgResult rows = finish(PQsendQuery(pg(), query.c_str()));
    std::vector<Oid> types(PQntuples(rows.get()));
    for (int index = 0; index < std::ssize(types); ++index) {
      types[index] = parse_number<Oid>(PQgetvalue(rows.get(), index, 0));
    }
    return types;
  }

  void execute(const Prepared& statement, std::span<const Value> parameters,
               ResultBuilder& builder) {
    const std::size_t count = parameters.size();
    check_parameter_count(statement.types.size(), count);
    std::vector<std::string> texts(count);
    std::vector<const char*> starts(count);
    std::vector<int> lengths(count);
    std::vector<int> formats(count);  // 1 for raw bytes, 0 for text.
    for (std::size_t index = 0; index < count; ++index) {
      if (parameters[index].is_null()) continue;
      const auto* const bytes = std::get_if<std::string>(&parameters[index].data());
      if (bytes != nullptr && bytes->size() >= 1 << 30) {
        throw std::invalid_argument("a parameter must be under 1 GiB");
      }
      const std::string& text = texts[index] = parameters[index].as<std::string>();
      formats[index] = statement.types[index] == bytea ? 1 : 0;
      if (formats[index] == 0 && text.find('\0') != std::string::npos) {
        throw std::invalid_argument("PostgreSQL's text cannot hold a NUL byte: use bytea");
      }
      starts[index] = text.c_str();
      lengths[index] = static_cast<int>(text.size());
    }
    // A type that is out of date must not alter a value. If it could, the server reads the text
    // anew.
    const int sent =
        std::ranges::equal(parameters, statement.types, is_unchanged_as)
            ? PQsendQueryPrepared(pg(), statement.name.c_str(), static_cast<int>(count),
                                  starts.data(), lengths.data(), formats.data(), 0)
            : PQsendQueryParams(pg(), statement.text.c_str(), static_cast<int>(count), nullptr,
                                starts.data(), lengths.data(), formats.data(), 0);
    PQsetSingleRowMode(pg());  // Or libpq would gather a result of any size before we saw it.
    const PgResult last = finish(sent, &builder);
    builder.result.affected_rows = parse_number<std::uint64_t>(PQcmdTuples(last.get()));
    if (changes_tables(PQcmdStatus(last.get()))) *last_change_ = Loop::current().now();
  }

  /// Takes what a PQsend function returned. Sends the rest of the request, and reads the answer.
  PgResult finish(int sent, ResultBuilder* builder = nullptr) {
    if (sent == 0) lose_connection();
    while (PQflush(pg()) == 1) receive(/*or_write=*/true);

    Row::Names names;
    PgResult last(nullptr, PQclear);
    while (PgResult next = next_result()) {
      if (builder != nullptr && PQresultStatus(next.get()) == PGRES_SINGLE_TUPLE) {
        if (!names) names = column_names(next.get());
        std::vector<Value> values;
        values.reserve(names->size());
        for (int column = 0; column < std::ssize(*names); ++column) {
          values.push_back(read_column(next.get(), column));
        }
        builder->add_row(names, std::move(values));
      } else {
        check_in_step(next.get());
        last = std::move(next);
      }
    }
    while (PGnotify* const unread = PQnotifies(pg())) PQfreemem(unread);  // After a LISTEN.
    if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR) refuse(last.get());
    return last;
  }

  PgResult next_result() {
    while (PQisBusy(pg()) != 0) receive(/*or_write=*/false);
    return {PQgetResult(pg()), PQclear};
  }

  void receive(bool or_write) {
    // OpenSSL may hold decrypted bytes while the socket is quiet.
    const auto* const tls = static_cast<SSL*>(PQsslStruct(pg(), "OpenSSL"));
    if (tls == nullptr || SSL_pending(tls) == 0) wait(or_write);
    if (PQconsumeInput(pg()) == 0) lose_connection();
  }

  /// Throws if no ordinary end of the answer will follow this part.
  void check_in_step(const PGresult* result) const {
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
      throw std::logic_error("COPY to or from the client is not supported");
    }
    if (status != PGRES_FATAL_ERROR) return;
    const std::string severity = error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (severity.empty()) lose_connection();
    if (severity != "ERROR") {
      throw ConnectionLost(error_field(result, PG_DIAG_MESSAGE_PRIMARY),
                           error_field(result, PG_DIAG_SQLSTATE));
    }
  }

  [[noreturn]] static void refuse(const PGresult* result) {
    const std::string message = error_field(result, PG_DIAG_MESSAGE_PRIMARY);
    const std::string state = error_field(result, PG_DIAG_SQLSTATE);
    // With a context it would come from inside a function, after the statement had begun to run.
    if (error_field(result, PG_DIAG_SOURCE_FUNCTION) == "RevalidateCachedQuery" &&
        error_field(result, PG_DIAG_CONTEXT).empty()) {
      throw StalePlan(message, state);
    }
    throw Error(message, state);
  }

  [[noreturn]] void lose_connection() const { throw ConnectionLost(last_error(pg()), "08006"); }

  PgConnection connection_;
  std::shared_ptr<TimePoint> last_change_;  // To the tables, by any session of the pool.
  std::unordered_map<std::string, Prepared> prepared_;
  TimePoint prepared_since_;
  std::size_t names_used_ = 0;
};

}  // namespace

Connector postgres_connector(const ServerUrl& url, Duration limit) {
  std::map<std::string, std::string> settings{
      {"host", url.host},
      {"port", url.port != 0 ? std::to_string(url.port) : ""},
      {"user", url.user},
      {"password", url.password},
      {"dbname", url.path},
      {"client_encoding", "UTF8"},
      {"connect_timeout", std::to_string(whole_seconds(limit))}};
  for (const auto& [key, value] : url.options) {
    PQconninfoOption* const known = PQconninfoParse((key + "=''").c_str(), nullptr);
    if (known == nullptr) {
      // After a password with a bare & in it, the key is the rest of that password.
      const bool secret = url.options.contains("password") || url.options.contains("sslpassword");
      throw std::invalid_argument(
          "bad URL: libpq has no option " +
          (secret ? "like one of these; write & in a password as %26" : key));
    }
    PQconninfoFree(known);
    settings[key] = value;
  }

  return [settings, last_change = std::make_shared<TimePoint>()] {
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : settings) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    keys.push_back(nullptr);
    PgConnection connection(PQconnectdbParams(keys.data(), values.data(), 0), PQfinish);
    if (PQstatus(connection.get()) != CONNECTION_OK) {
      throw ConnectFailed(last_error(connection.get()), "08001");
    }
    return std::make_unique<PostgresSession>(std::move(connection), last_change);
  };
}

}  // namespace fibloop::sql::detail
