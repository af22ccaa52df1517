#include <fibloop/sql/pool.hpp>

#include <fibloop/sql/lease.hpp>

namespace fibloop::sql {
namespace {

detail::Connector connector_for(ServerUrl url, [[maybe_unused]] const Options& options) {
  // Whoever says which certificates to trust does not mean to fall back to none.
  if (url.options.contains("sslrootcert")) url.options.try_emplace("sslmode", "verify-full");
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
