#include <fibloop/sql/pool.hpp>

#include <fibloop/sql/lease.hpp>

namespace fibloop::sql {
namespace {

bool is_this_machine(const ServerUrl& url) {
  const auto option = url.options.find("host");  // libpq lets it override the URL's host.
  const std::string& host = option != url.options.end() ? option->second : url.host;
  if (url.options.contains("hostaddr") || host.find(',') != std::string::npos) return false;
  return host.empty() || host.starts_with('/') || host == "localhost" || host == "127.0.0.1" ||
         host == "::1";
}

detail::Connector driver_for(const ServerUrl& url, [[maybe_unused]] const Options& options) {
  if (url.scheme == "postgres" || url.scheme == "postgresql") {
#ifdef FIBLOOP_HAS_POSTGRES
    return detail::postgres_connector(url, options.connect_limit);
#endif
    throw std::invalid_argument("no PostgreSQL driver: install libpq-dev, and build again");
  }
  if (url.scheme == "mysql" || url.scheme == "mariadb") {
#ifdef FIBLOOP_HAS_MARIADB
    return detail::mariadb_connector(url, options.connect_limit);
#endif
    throw std::invalid_argument("no MySQL driver: install libmariadb-dev, and build again");
  }
  throw std::invalid_argument("bad URL: it must start with postgres://, mysql:// or mariadb://");
}

/// Both libraries would by default give the password to whoever answers. That is fine only on this
/// machine, and only if the URL does not say which certificates to trust.
detail::Connector connector_for(ServerUrl url, const Options& options) {
  const bool must_check = !is_this_machine(url) || url.options.contains("sslrootcert");
  if (!must_check || url.options.contains("sslmode")) return driver_for(url, options);
  url.options["sslmode"] = "verify-full";
  return [connect = driver_for(url, options)] {
    try {
      return connect();
    } catch (const ConnectFailed& failure) {
      const std::string cause = failure.what();
      if (cause.find("SSL") == cause.npos && cause.find("certificate") == cause.npos) throw;
      throw ConnectFailed(cause +
                              " (the URL's sslrootcert=FILE says whom to trust, and "
                              "sslmode=prefer skips the check)",
                          failure.sqlstate, failure.number);
    }
  };
}

}  // namespace

Pool::Pool(std::string_view url, const Options& options)
    : database_(
          std::make_shared<detail::Database>(connector_for(ServerUrl(url), options), options)) {}

Promise<Result> Pool::query_with(std::string text, std::vector<Value> parameters) const {
  auto work = [database = database_, text = std::move(text),
               parameters = std::move(parameters)](detail::Seat seat) {
    detail::Lease lease(database, std::move(seat));
    lease.connect();
    Result result = lease.run(text, parameters);
    if (lease.in_transaction()) {
      throw std::logic_error("the statement left a transaction open: use Pool::begin for that");
    }
    return result;
  };
  return database_->seats->run<Result>(std::move(work));
}

}  // namespace fibloop::sql
