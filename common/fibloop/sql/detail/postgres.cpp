// The PostgreSQL driver, on libpq's asynchronous calls.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <deque>
#include <thread>
#include <unordered_map>

#include <fibloop/async/events.hpp>
#include <fibloop/async/fiber.hpp>
#include <fibloop/os/socket.hpp>
#include <fibloop/sql/detail/postgres_login.hpp>
#include <fibloop/sql/detail/postgres_values.hpp>

namespace fibloop::sql::detail {
namespace {

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

// With this, the server stops a statement whose program has died. Not every server knows it.
constexpr const char* wanted_setting = "SET client_connection_check_interval = 100";

// PgBouncer applies these of a login's settings with SET, so a reset would undo them.
constexpr std::array login_settings{"client_encoding", "TimeZone", "DateStyle", "IntervalStyle",
                                    "application_name"};

// A request of less than this fits in one packet with the reset. A longer one is answered first.
constexpr std::size_t one_packet = 700;

constexpr std::chrono::milliseconds between_cancel_requests{200};

constexpr std::string_view serialization_failure = "40001";
constexpr std::string_view deadlock_detected = "40P01";
constexpr std::string_view indeterminate_type = "42P18";
constexpr std::string_view result_has_changed = "0A000";

std::string error_field(const PGresult* result, int field) {
  const char* const text = PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

bool is_refusal(const PgResult& result) {
  return result && PQresultStatus(result.get()) == PGRES_FATAL_ERROR;
}

void throw_if_refused(const PgResult& result) {
  if (!is_refusal(result)) return;
  std::string message = error_field(result.get(), PG_DIAG_MESSAGE_PRIMARY);
  const std::string state = error_field(result.get(), PG_DIAG_SQLSTATE);
  if (state == serialization_failure || state == deadlock_detected) {
    throw SerializationFailure(message, state);
  }
  if (state == indeterminate_type) message += " (give it one with a cast, as in ?::text)";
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

/// It is always in libpq's pipeline mode, except for a script. In that mode the server answers each
/// request in turn, up to a *sync*. There it commits, unless a transaction is open, and there it
/// goes on after a failure.
class PostgresConnection final : public Connection {
 public:
  explicit PostgresConnection(PgConnection connection)
      : Connection(PQsocket(connection.get())),
        connection_(std::move(connection)),
        canceller_(PQgetCancel(pg()), PQfreeCancel) {
    PQsetnonblocking(pg(), 1);
    PQsetNoticeProcessor(pg(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
    check(PQenterPipelineMode(pg()));
  }

  ~PostgresConnection() override {
    connection_.reset();
    clear_tls_errors();
  }

  void set_up(const Options& options) override {
    for (const char* const name : login_settings) {
      const std::string_view value = reported(name);
      if (!value.empty()) settings_.push_back(fmt::format("SET {} = {}", name, quote(value)));
    }
    // A pooler makes up the process id that it tells its client.
    ResultBuilder process(std::numeric_limits<std::size_t>::max());
    run({"SELECT pg_backend_pid()"}, process, Then::reset);
    is_pooled_ = process.result.rows.at(0)[0].as<int>() != PQbackendPID(pg());
    reset();
    if (!is_pooled_) settings_.clear();
    const bool can_cork = cork(0);  // See `send_reset`.
    if (!can_cork) require_own_session(options, "a statement on a Unix socket", "use TCP");

    // Placeholders are found by the standard's rules for strings.
    if (reported("standard_conforming_strings") != "on") {
      settings_.emplace_back("SET standard_conforming_strings = on");
    }
    send_text(wanted_setting);
    send_sync();
    if (!read_to_sync()) settings_.emplace_back(wanted_setting);
    if (!options.on_connect.empty()) {
      require_own_session(options, "on_connect", "give the settings to the role with ALTER ROLE");
    }
    settings_.insert(settings_.end(), options.on_connect.begin(), options.on_connect.end());
    reset();
  }

  bool reset() override {
    prepared_.clear();
    if (std::exchange(reset_is_sent_, false)) {
      const PgResult refusal = read_to_sync();
      if (!in_transaction()) {
        throw_if_refused(refusal);
        return false;
      }
    }
    const bool rolls_back = in_transaction();
    if (rolls_back) send_text("ROLLBACK");
    send_reset();
    read_to_sync();
    throw_if_refused(read_to_sync());
    return rolls_back;
  }

  void run(const Request& request, ResultBuilder& builder, Then then) override {
    if (request.statement.kind == Statement::Kind::script) {
      return run_script(request.statement.text);
    }
    if (sent_.empty()) {
      send(request, then);
      if (then == Then::more) {
        send_sync();
      } else if (!is_pooled_ || size_of(request) < one_packet) {
        send_reset_ahead();
      } else {
        check(PQsendFlushRequest(pg()));
      }
    }
    const Sent sent = sent_.front();
    sent_.pop_front();
    PgResult last = read_statement(sent, builder);
    if (then == Then::reset && !reset_is_sent_) send_reset_ahead();
    if (is_refusal(last) && !sent.has_sync) forget_skipped();
    if (is_refusal(last) || sent.has_sync) {
      PgResult at_commit = read_to_sync();
      if (!is_refusal(last) && at_commit) last = std::move(at_commit);
    }
    throw_if_refused(last);
    builder.result.affected_rows = std::strtoull(PQcmdTuples(last.get()), nullptr, 10);
  }

  std::size_t send_ahead(std::span<const Request* const> requests, bool as_one) override {
    cork(1);
    for (const Request* const request : requests) {
      try {
        send(*request, Then::more);
      } catch (const std::invalid_argument&) {
        break;  // `run` will throw it again, in this request's turn.
      }
      sent_.back().has_sync = !as_one;
      if (!as_one) send_sync();
    }
    if (as_one && !sent_.empty()) {
      sent_.back().has_sync = true;
      send_sync();
    }
    cork(0);
    return sent_.size();
  }

  bool is_pooled() const override { return is_pooled_; }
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
  struct Prepared {
    std::string name;       // Empty until it is sent.
    bool is_ready = false;  // The server has accepted it.
  };

  /// A statement whose answer has not been read.
  struct Sent {
    Prepared* prepared = nullptr;
    bool prepares = false;  // The answer to that comes first.
    bool has_sync = true;
  };

  PGconn* pg() const { return connection_.get(); }

  std::string_view reported(const char* setting) const {
    const char* const value = PQparameterStatus(pg(), setting);
    return value != nullptr ? value : "";
  }

  std::string quote(std::string_view text) const {
    const std::unique_ptr<char, decltype(&PQfreemem)> literal(
        PQescapeLiteral(pg(), text.data(), text.size()), PQfreemem);
    if (!literal) throw Error(PQerrorMessage(pg()), "22021");
    return literal.get();
  }

  void send_sync() { check(PQpipelineSync(pg())); }

  void send_text(const std::string& text) {
    check(PQsendQueryParams(pg(), text.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0));
  }

  /// libpq writes at each sync. While the socket is corked, the kernel gathers those writes into
  /// one packet. Returns false for a Unix socket, which cannot do that.
  bool cork(int on) const {
    return ::setsockopt(socket(), IPPROTO_TCP, TCP_CORK, &on, sizeof on) == 0;
  }

  /// Ends what has been sent with a sync, and follows that with the reset and a second sync.
  /// PgBouncer passes its server on when the first is answered, unless it has seen the second. So
  /// the two must reach it in one packet.
  void send_reset() {
    cork(1);
    send_sync();
    send_text("DISCARD ALL");
    for (const std::string& statement : settings_) send_text(statement);
    send_sync();
    cork(0);
  }

  void send_reset_ahead() {
    send_reset();
    reset_is_sent_ = true;
  }

  void send(const Request& request, Then then) {
    const Statement& statement = request.statement;
    parameters_.assign(request.parameters);
    const bool keeps = statement.kind == Statement::Kind::prepared && then == Then::more;
    Sent sent{.prepared = keeps ? find_prepared(statement.text) : nullptr};
    if (sent.prepared == nullptr || !sent.prepared->is_ready) {
      refuse_nul_in_statement(statement.text);
      const std::string text = number_placeholders(statement.text, request.parameters.size());
      // Until the server has accepted the text, its name might stand for nothing.
      if (sent.prepared == nullptr || !sent.prepared->name.empty()) {
        check(PQsendQueryParams(pg(), text.c_str(), parameters_.count(), parameters_.types.data(),
                                parameters_.starts.data(), parameters_.lengths.data(),
                                parameters_.formats.data(), 0));
        return sent_.push_back({});
      }
      sent.prepares = true;
      sent.prepared->name = fmt::format("fibloop_{}", ++names_given_);
      check(PQsendPrepare(pg(), sent.prepared->name.c_str(), text.c_str(), parameters_.count(),
                          parameters_.types.data()));
    }
    check(PQsendQueryPrepared(pg(), sent.prepared->name.c_str(), parameters_.count(),
                              parameters_.starts.data(), parameters_.lengths.data(),
                              parameters_.formats.data(), 0));
    sent_.push_back(sent);
  }

  /// The server fixes the types of a statement's parameters, so other types make another statement.
  /// Null if there is no room for one more.
  Prepared* find_prepared(const std::string& text) {
    key_.assign(text).push_back('\0');
    key_.append(reinterpret_cast<const char*>(parameters_.types.data()),
                parameters_.types.size() * sizeof(Oid));
    if (prepared_.size() < most_prepared) return &prepared_[key_];
    const auto found = prepared_.find(key_);
    return found != prepared_.end() ? &found->second : nullptr;
  }

  /// After a failure, the server prepares and runs nothing more until the sync.
  void forget_skipped() {
    for (const Sent& skipped : std::exchange(sent_, {})) {
      if (skipped.prepares) *skipped.prepared = {};
    }
  }

  PgResult read_statement(const Sent& sent, ResultBuilder& builder) {
    if (sent.prepares) {
      PgResult answer = read_answer(nullptr);
      if (is_refusal(answer)) {
        *sent.prepared = {};
        return answer;
      }
      sent.prepared->is_ready = true;
    }
    PgResult last = read_answer(&builder);
    if (sent.prepared != nullptr && !sent.prepares && is_refusal(last) &&
        error_field(last.get(), PG_DIAG_SQLSTATE) == result_has_changed) {
      *sent.prepared = {};  // Its tables have changed, so the next call prepares it again.
    }
    return last;
  }

  void run_script(const std::string& text) {
    refuse_nul_in_statement(text);
    check(PQexitPipelineMode(pg()));
    check(PQsendQuery(pg(), text.c_str()));
    const PgResult last = read_answer(nullptr);
    check(PQenterPipelineMode(pg()));
    throw_if_refused(last);
  }

  /// Gives the rows of one request's answer to the builder, or drops them. Returns its last part.
  PgResult read_answer(ResultBuilder* builder) {
    PQsetSingleRowMode(pg());  // Or libpq would gather a result of any size before we saw it.
    PgResult last(nullptr, PQclear);
    while (PgResult next = next_result()) {
      if (PQresultStatus(next.get()) != PGRES_SINGLE_TUPLE) {
        check_in_step(next.get());
        last = std::move(next);
      } else if (builder != nullptr) {
        if (builder->result.rows.empty()) builder->start_rows(postgres_column_names(next.get()));
        add_postgres_row(next.get(), 0, *builder);
      }
    }
    return last;
  }

  /// Drops the answers up to the next sync. Returns the first refusal among them, or null.
  PgResult read_to_sync() {
    PgResult refusal(nullptr, PQclear);
    while (true) {
      PgResult next = next_result();
      if (!next) {
        check(static_cast<int>(PQstatus(pg()) == CONNECTION_OK));
        continue;
      }
      if (PQresultStatus(next.get()) == PGRES_PIPELINE_SYNC) break;
      check_in_step(next.get());
      if (!refusal && is_refusal(next)) refusal = std::move(next);
    }
    // Drop what a LISTEN has brought, but not while answers are due: PQnotifies would parse the
    // next one before it has been put in single-row mode.
    while (PGnotify* const unread = sent_.empty() ? PQnotifies(pg()) : nullptr) PQfreemem(unread);
    return refusal;
  }

  PgResult next_result() {
    while (PQisBusy(pg()) != 0) {
      const bool has_more_to_send = PQflush(pg()) == 1;  // That may read, too.
      if (PQisBusy(pg()) != 0) receive(has_more_to_send);
    }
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
  std::vector<std::string> settings_;  // What follows each reset.
  bool is_pooled_ = false;
  bool reset_is_sent_ = false;
  std::deque<Sent> sent_;
  std::unordered_map<std::string, Prepared> prepared_;
  std::uint64_t names_given_ = 0;
  // These two are only kept for their memory.
  PostgresParameters parameters_;
  std::string key_;
};

}  // namespace

Driver postgres_driver(const ServerUrl& url, const Options& options) {
  const auto login = std::make_shared<const PostgresLogin>(url, options.connect_limit);
  return {Dialect::postgres, [login](ThreadPool& threads) {
            PgConnection connection = await(threads.submit([login] { return login->connect(); }));
            return std::make_unique<PostgresConnection>(std::move(connection));
          }};
}

}  // namespace fibloop::sql::detail
