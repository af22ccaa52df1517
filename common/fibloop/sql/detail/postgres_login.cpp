#include <fibloop/sql/detail/postgres_login.hpp>

#include <sstream>

namespace fibloop::sql::detail {
namespace {

using Settings = std::map<std::string, std::string>;

void require_known_option(const ServerUrl& url, const std::string& key) {
  PQconninfoOption* const known = PQconninfoParse((key + "=''").c_str(), nullptr);
  if (known != nullptr) return PQconninfoFree(known);
  // After a password with a bare & in it, the key is the rest of that password.
  const bool secret = url.options.contains("password") || url.options.contains("sslpassword");
  throw std::invalid_argument("bad URL: libpq has no option " +
                              (secret ? "like one of these; write & in a password as %26" : key));
}

/// Fills the gaps as libpq will: from PGHOST and its like, and from the service that PGSERVICE
/// names.
Settings with_defaults(Settings settings) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> defaults(PQconndefaults(),
                                                                              PQconninfoFree);
  if (!defaults) throw std::bad_alloc();
  for (const auto* option = defaults.get(); option->keyword != nullptr; ++option) {
    std::string& value = settings[option->keyword];
    if (value.empty() && option->val != nullptr) value = option->val;
  }
  return settings;
}

/// The hosts that libpq will connect to, wherever they were named.
std::vector<std::string> hosts_to_try(const Settings& given) {
  Settings settings = with_defaults(given);
  std::vector<std::string> hosts = split_list(settings["host"]);
  const std::vector<std::string> addresses = split_list(settings["hostaddr"]);
  hosts.resize(std::max(hosts.size(), addresses.size()));
  for (std::size_t index = 0; index < addresses.size(); ++index) {
    if (!addresses[index].empty()) hosts[index] = addresses[index];
  }
  return hosts;
}

/// libpq gives a line for each address that failed, with advice on indented lines between them.
std::string causes_of_failure(const PGconn* connection) {
  std::string causes;
  std::istringstream message(PQerrorMessage(connection));
  for (std::string line; std::getline(message, line);) {
    if (!line.starts_with('\t')) causes += (causes.empty() ? "" : "; ") + line;
  }
  return causes;
}

}  // namespace

PostgresLogin::PostgresLogin(const ServerUrl& url, Delay limit)
    : url_(url), limit_(limit), settings_{{"user", url.user},        {"password", url.password},
                                          {"dbname", url.path},      {"client_encoding", "UTF8"},
                                          {"keepalives_idle", "15"}, {"keepalives_interval", "5"},
                                          {"keepalives_count", "3"}} {
  for (const ServerUrl::Host& host : url.hosts) {
    const std::string comma = &host == &url.hosts.front() ? "" : ",";
    settings_["host"] += comma + host.name;
    settings_["port"] += comma + (host.port != 0 ? std::to_string(host.port) : "");
  }
  if (settings_["port"].find_first_not_of(',') == std::string::npos) settings_.erase("port");
  for (const auto& [key, value] : url.options) {
    require_known_option(url, key);
    settings_[key] = value;
  }
}

PgConnection PostgresLogin::connect() const {
  Settings settings = settings_;
  const std::vector<std::string> hosts = hosts_to_try(settings);
  settings.emplace("connect_timeout", std::to_string(seconds_for_each_address(hosts, limit_)));
  // libpq does not tell us which host a service in the URL stands for, so it may be any.
  const bool unknown_host = url_.options.contains("service") && !url_.options.contains("sslmode");
  const bool verify = unknown_host || verifies_by_default(url_, hosts);
  if (verify) settings["sslmode"] = "verify-full";

  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  PgConnection connection(PQconnectdbParams(keys.data(), values.data(), 0), PQfinish);
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    const std::string causes = causes_of_failure(connection.get());
    throw ConnectFailed(verify ? with_tls_advice(causes) : causes, "08001");
  }
  return connection;
}

}  // namespace fibloop::sql::detail
