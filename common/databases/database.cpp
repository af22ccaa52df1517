#include <databases/database.hpp>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>

#include <fmt/format.h>

#include <fibloop/os/error.hpp>

namespace bench {
using namespace std::chrono_literals;
namespace os = fibloop::os;

namespace {

constexpr int not_installed = 77;

std::string make_password() {
  std::random_device random;
  return fmt::format("pw{:08x}{:08x}", random(), random());
}

std::string_view ready_line(const std::string& kind) {
  if (kind == "postgres") return "ready to accept connections";
  if (kind == "pgbouncer") return "process up";
  return kind == "mariadb" ? "ready for connections" : "Ready to accept connections";
}

}  // namespace

std::unique_ptr<Database> Database::start(const std::string& kind) {
  auto database = std::make_unique<Database>(kind);
  return database->restart() ? std::move(database) : nullptr;
}

std::unique_ptr<Database> Database::start_pgbouncer(const Database& postgres) {
  auto bouncer = std::make_unique<Database>("pgbouncer");
  bouncer->password_ = postgres.password();
  bouncer->upstream_port_ = postgres.port();
  return bouncer->restart() ? std::move(bouncer) : nullptr;
}

Database::Database(std::string kind)
    : kind_(std::move(kind)),
      password_(make_password()),
      reservation_(reserve_port()),
      folder_(std::filesystem::temp_directory_path() / ("fibloop-" + kind_ + "-XXXXXX")) {
  if (::mkdtemp(folder_.data()) == nullptr) os::throw_errno("create " + folder_);
}

Database::~Database() {
  kill();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Database::kill() {
  // PostgreSQL's own way to crash. After SIGKILL its other processes and shared memory would stay.
  if (process_ && kind_ == "postgres") {
    process_->signal(SIGQUIT);
    process_->wait(10s);
  }
  process_.reset();
}

bool Database::restart() {
  kill();
  process_ = std::make_unique<Process>(
      Launch{{FIBLOOP_SERVE_SCRIPT, kind_, folder_, std::to_string(port()), password_,
              std::to_string(upstream_port_)}});
  const auto deadline = Clock::now() + 90s;
  while (process_->output().find(ready_line(kind_)) == std::string::npos) {
    const std::optional<int> code = process_->wait(5ms);
    if (code == not_installed) return false;
    if (code || Clock::now() > deadline) {
      throw std::runtime_error(kind_ + " did not start:\n" + process_->output() +
                               process_->errors());
    }
  }
  return true;
}

std::string Database::url(const std::string& host) const {
  if (kind_ == "redis") return fmt::format("redis://:{}@{}:{}", password_, host, port());
  if (kind_ == "rediss") {
    return fmt::format("rediss://:{}@{}:{}?cacert={}", password_, host, port(), certificate());
  }
  const bool mariadb = kind_ == "mariadb";
  return fmt::format("{}://fibloop:{}@{}:{}/{}", mariadb ? "mariadb" : "postgres", password_, host,
                     port(), mariadb ? "fibloop" : "postgres");
}

std::string Database::socket_path() const {
  if (kind_ == "postgres") return folder_ + "/data";
  if (kind_ == "pgbouncer") return folder_;
  return folder_ + (kind_ == "mariadb" ? "/data/socket" : "/socket");
}

std::string Database::socket_url() const {
  return url("localhost") + (kind_ == "mariadb" ? "?socket=" : "?host=") + socket_path();
}

}  // namespace bench
