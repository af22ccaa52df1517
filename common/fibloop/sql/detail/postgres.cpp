// The PostgreSQL driver, on libpq's asynchronous calls.

#include <openssl/ssl.h>
#include <sys/socket.h>

#include <random>
#include <thread>

#include <fibloop/async/events.hpp>
#include <fibloop/async/fiber.hpp>
#include <fibloop/os/socket.hpp>
#include <fibloop/sql/detail/postgres_login.hpp>
#include <fibloop/sql/detail/postgres_values.hpp>

namespace fibloop::sql::detail {
namespace {

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// Our tokens are cut as these settings read strings.
constexpr const char* needed_settings =
    "SET client_encoding = 'UTF8'; SET standard_conforming_strings = on;";
// With this, the server stops a statement whose program has died. Not every server knows it.
constexpr const char* wanted_setting = "SET client_connection_check_interval = 100;";
// What DISCARD ALL does, which itself cannot share a message with other statements.
constexpr const char* discard_all =
    "CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; DEALLOCATE ALL; "
    "UNLISTEN *; SELECT pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES;";

// A domain has the send function of the type that it is built on.
constexpr const char* which_are_bytes =
    "SELECT (SELECT typsend = 'byteasend'::regproc FROM pg_catalog.pg_type WHERE oid = type) "
    "FROM pg_catalog.pg_prepared_statements, unnest(parameter_types) AS type WHERE name = $1";

// libpq takes a description of over 30,000 bytes, at four a parameter, for a broken connection.
constexpr int most_described = 7'000;

constexpr std::chrono::milliseconds between_cancel_requests{200};

constexpr std::string_view serialization_failure = "40001";
constexpr std::string_view deadlock_detected = "40P01";

std::string error_field(const PGresult* result, int field) {
  const char* const text = PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

void throw_if_refused(const PgResult& result) {
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return;
  const std::string message = error_field(result.get(), PG_DIAG_MESSAGE_PRIMARY);
  const std::string state = error_field(result.get(), PG_DIAG_SQLSTATE);
  if (state == serialization_failure || state == deadlock_detected) {
    throw SerializationFailure(message, state);
  }
  throw Error(message, state, 0, error_field(result.get(), PG_DIAG_CONSTRAINT_NAME));
}

/// PQcancel blocks, and if the server is frozen it does so for ever. A pool would have to wait for
/// such a thread in the end, so this one is nobody's. It tells us that it is done by closing a
/// socket.
void request_cancel(std::shared_ptr<PGcancel> canceller) {
  auto [ours, threads_end] = os::Socket::pair();
  std::thread([canceller = std::move(canceller), until_done = std::move(threads_end)] {
    std::array<char, 256> error{};
    PQcancel(canceller.get(), error.data(), error.size());
  }).detach();
  const Handle under_way = Loop::current().hold_clock();
  await(readable(ours.number()));
}

class PostgresSession final : public Session {
 public:
  PostgresSession(PgConnection connection, const std::vector<std::string>& on_connect)
      : Session(PQsocket(connection.get())),
        connection_(std::move(connection)),
        canceller_(PQgetCancel(pg()), PQfreeCancel) {
    PQsetnonblocking(pg(), 1);
    PQsetNoticeProcessor(pg(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    for (const std::string& statement : on_connect) settings_ += statement + "\n;";
  }

  ~PostgresSession() override {
    connection_.reset();
    clear_tls_errors();
  }

  void set_up() override {
    try {
      command(wanted_setting + settings_);
      settings_ = wanted_setting + settings_;
    } catch (const ConnectionLost&) {
      throw;
    } catch (const Error&) {
      command(settings_);
    }
  }

  // In one message, so that PgBouncer sends all of it to the server connection that is unclean.
  void clean() override {
    command(std::string(in_transaction() ? "ROLLBACK;" : "") + discard_all + settings_);
  }

  void run(const Statement& statement, ResultBuilder& builder) override {
    if (statement.parameters.size() > most_parameters) {
      throw std::invalid_argument("a statement may have at most 65,535 parameters");
    }
    const NumberedText numbered = number_placeholders(statement);
    statement.require_parameter_count(numbered.positions.size());
    PostgresParameters parameters(statement.parameters, numbered.positions);
    find_bytes(numbered.text, parameters);

    check(PQsendQueryParams(pg(), numbered.text.c_str(), parameters.count(),
                            parameters.types.data(), parameters.starts.data(),
                            parameters.lengths.data(), parameters.formats.data(), 0));
    PQsetSingleRowMode(pg());  // Or libpq would gather a result of any size before we saw it.
    const PgResult last = read_answer(&builder);
    throw_if_refused(last);
    builder.result.affected_rows = std::strtoull(PQcmdTuples(last.get()), nullptr, 10);
  }

  void command(const std::string& text) override {
    check(PQsendQuery(pg(), text.c_str()));
    throw_if_refused(read_answer());
  }

  bool in_transaction() const override { return PQtransactionStatus(pg()) != PQTRANS_IDLE; }

  // A request to cancel travels on a connection of its own, so it may overtake the statement and
  // miss it. We know that the statement is over when the server has closed our connection.
  void stop(ThreadPool& /*threads*/) override {
    do {
      request_cancel(canceller_);
      ::shutdown(socket(), SHUT_WR);
    } while (!drop_input_until_closed());
  }

 private:
  PGconn* pg() const { return connection_.get(); }

  /// Asks the server which strings are for a bytea, if that makes a difference to any of them.
  void find_bytes(const std::string& text, PostgresParameters& parameters) {
    const std::vector<int> doubtful = parameters.doubtful_strings();
    if (doubtful.empty()) return;
    PgResult description(nullptr, PQclear);
    if (parameters.count() <= most_described) description = describe(text, parameters);
    const auto type_of = [&](int index) { return PQparamtype(description.get(), index); };
    const auto is_built_in = [&](int index) { return type_of(index) < first_user_defined; };

    if (description && std::ranges::all_of(doubtful, is_built_in)) {
      for (const int index : doubtful) {
        if (type_of(index) == bytea) parameters.send_as_bytes(index);
      }
    } else {
      const PgResult rows = ask_catalogue(text, parameters);
      for (const int index : doubtful) {
        const char* const is_bytes = PQgetvalue(rows.get(), index, 0);
        if (is_bytes != nullptr && *is_bytes == 't') parameters.send_as_bytes(index);
      }
    }
    parameters.refuse_nul_in_text();
  }

  PgResult describe(const std::string& text, const PostgresParameters& parameters) {
    check(PQenterPipelineMode(pg()));
    check(PQsendPrepare(pg(), "", text.c_str(), parameters.count(), parameters.types.data()));
    check(PQsendDescribePrepared(pg(), ""));
    return std::move(finish_pipeline(2)[1]);
  }

  /// Gives a row for each parameter. It is slower than `describe`, but it sees through domains.
  PgResult ask_catalogue(const std::string& text, const PostgresParameters& parameters) {
    const std::string name = "fibloop_" + std::to_string(std::random_device()());
    const char* const argument = name.c_str();
    check(PQenterPipelineMode(pg()));
    check(PQsendPrepare(pg(), argument, text.c_str(), parameters.count(), parameters.types.data()));
    check(PQsendQueryParams(pg(), which_are_bytes, 1, nullptr, &argument, nullptr, nullptr, 0));
    check(PQsendQueryParams(pg(), ("DEALLOCATE " + name).c_str(), 0, nullptr, nullptr, nullptr,
                            nullptr, 0));
    return std::move(finish_pipeline(3)[1]);
  }

  /// A pipeline's requests take one round trip, and PgBouncer keeps them on one server connection.
  std::vector<PgResult> finish_pipeline(int requests) {
    check(PQpipelineSync(pg()));
    std::vector<PgResult> answers;
    answers.reserve(requests);
    for (int count = 0; count < requests; ++count) answers.push_back(read_answer());
    next_result();  // The pipeline's end.
    check(PQexitPipelineMode(pg()));
    for (const PgResult& answer : answers) throw_if_refused(answer);
    return answers;
  }

  /// Sends the rest of a request, gives its rows to the builder, and returns the answer's last
  /// part.
  PgResult read_answer(ResultBuilder* builder = nullptr) {
    while (PQflush(pg()) == 1) receive(/*or_write=*/true);

    PgResult last(nullptr, PQclear);
    while (PgResult next = next_result()) {
      if (builder != nullptr && PQresultStatus(next.get()) == PGRES_SINGLE_TUPLE) {
        if (builder->result.rows.empty()) builder->start_rows(postgres_column_names(next.get()));
        add_postgres_row(next.get(), 0, *builder);
      } else {
        check_in_step(next.get());
        last = std::move(next);
      }
    }
    while (PGnotify* const unread = PQnotifies(pg())) PQfreemem(unread);  // After a LISTEN.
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
    check(PQconsumeInput(pg()));
  }

  /// False if the server falls silent instead.
  bool drop_input_until_closed() {
    std::vector<char> dropped(64 << 10);
    while (wait(/*or_write=*/false, between_cancel_requests)) {
      const ssize_t count = ::recv(socket(), dropped.data(), dropped.size(), MSG_DONTWAIT);
      if (count == 0 || (count < 0 && errno != EAGAIN)) return true;
    }
    return false;
  }

  /// Throws if no ordinary end of the answer will follow this part.
  void check_in_step(const PGresult* result) const {
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) {
      throw std::logic_error("COPY to or from the client is not supported");
    }
    if (status != PGRES_FATAL_ERROR) return;
    const std::string severity = error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const std::string state = error_field(result, PG_DIAG_SQLSTATE);
    if (state.empty()) lose_connection();  // The error is libpq's own.
    if (severity != "ERROR") {
      throw ConnectionLost(error_field(result, PG_DIAG_MESSAGE_PRIMARY), state);
    }
  }

  /// libpq's calls return 0 when the connection has failed.
  void check(int returned) const {
    if (returned == 0) lose_connection();
  }

  [[noreturn]] void lose_connection() const {
    const std::string_view message = PQerrorMessage(pg());
    throw ConnectionLost(std::string(message.substr(0, message.find('\n'))), "08006");
  }

  PgConnection connection_;
  std::shared_ptr<PGcancel> canceller_;
  std::string settings_ = needed_settings;  // The statements that set the session up.
};

}  // namespace

Driver postgres_driver(const ServerUrl& url, const Options& options) {
  const auto login = std::make_shared<const PostgresLogin>(url, options.connect_limit);
  return {Dialect::postgres, [login, on_connect = options.on_connect](ThreadPool& threads) {
            PgConnection connection = await(threads.submit([login] { return login->connect(); }));
            return std::make_unique<PostgresSession>(std::move(connection), on_connect);
          }};
}

}  // namespace fibloop::sql::detail
