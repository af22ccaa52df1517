#include <fibloop/tls/tls.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>

#include <fibloop/async/combinators.hpp>
#include <fibloop/async/coroutine.hpp>
#include <fibloop/async/events.hpp>
#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::tls {
namespace {

using detail::CleanErrorQueue;

/// Throws the oldest error in OpenSSL's queue, which is the root cause.
[[noreturn]] void throw_error(std::string_view operation) {
  const unsigned long code = ::ERR_get_error();
  const char* const reason = ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code))
                                                    : ::ERR_reason_error_string(code);
  throw Error(fmt::format("{}: {}", operation, reason != nullptr ? reason : "failed"));
}

void require(bool success, std::string_view operation) {
  if (!success) throw_error(operation);
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* role, int verification) {
  const CleanErrorQueue clean;
  std::shared_ptr<SSL_CTX> context(::SSL_CTX_new(role), ::SSL_CTX_free);
  require(context != nullptr, "set up TLS");
  // The system's configuration may ask for more.
  if (SSL_CTX_get_min_proto_version(context.get()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  }
  ::SSL_CTX_set_verify(context.get(), verification, nullptr);
  // Without renegotiation, a read never has to write nor a write to read.
  ::SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Otherwise an encrypted key would stop the server at a prompt.
  ::SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  return context;
}

std::shared_ptr<SSL_CTX> make_client_context() {
  std::shared_ptr<SSL_CTX> context = make_context(::TLS_client_method(), SSL_VERIFY_PEER);
  // A trusted intermediate is enough, without the root above it.
  ::X509_STORE_set_flags(::SSL_CTX_get_cert_store(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

void load_authorities(SSL_CTX& context, const std::string& file) {
  const CleanErrorQueue clean;
  require(::SSL_CTX_load_verify_file(&context, file.c_str()) == 1,
          fmt::format("load PEM certificates from {:?}", file));
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Whether it has certificates under the names that OpenSSL looks for, such as "3513523f.0".
bool is_certificate_folder(const std::string& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".0") return true;
  }
  return false;
}

// A folder is read one certificate at a time, on demand. So the system's bundle, which has the same
// certificates, is loaded only on a system that has no such folder.
std::shared_ptr<SSL_CTX> make_system_context(std::string file, std::string folder) {
  if (folder.empty()) {
    folder = ::X509_get_default_cert_dir();
    const char* const bundle = ::X509_get_default_cert_file();
    if (file.empty() && !is_certificate_folder(folder) && std::filesystem::exists(bundle)) {
      file = bundle;
    }
  }
  std::shared_ptr<SSL_CTX> context = make_client_context();
  if (!file.empty()) load_authorities(*context, file);
  const CleanErrorQueue clean;
  require(::SSL_CTX_load_verify_dir(context.get(), folder.c_str()) == 1,
          "find the system's certificates");
  return context;
}

/// OpenSSL's state for one connection. Its bytes go through the Transport below, not straight to
/// the socket, so they raise no SIGPIPE and show in traces.
class Channel {
 public:
  Channel(Connection below, SSL_CTX* context) : below_(std::move(below)) {
    if (!below_) throw std::invalid_argument("TLS needs an open connection");
    const CleanErrorQueue clean;
    ssl_.reset(::SSL_new(context));
    static const BIO_METHOD* const method = make_method();
    BIO* const link = ssl_ ? ::BIO_new(method) : nullptr;
    require(link != nullptr, "set up TLS");
    ::BIO_set_data(link, this);
    ::SSL_set_bio(ssl(), link, link);
  }

  Transport& below() { return *below_; }
  SSL* ssl() { return ssl_.get(); }

  /// Makes one OpenSSL call. Returns its result, 0 at the peer's end, or nothing if it must wait.
  template <typename Call>
  std::optional<int> attempt(std::string_view operation, Call call) {
    const CleanErrorQueue clean;
    const int result = call(ssl());
    if (result > 0) return result;  // What came before a failed write can still be read.
    if (failure_) std::rethrow_exception(failure_);
    const int error = ::SSL_get_error(ssl(), result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return std::nullopt;
    if (error == SSL_ERROR_ZERO_RETURN) return 0;
    if (const long verdict = ::SSL_get_verify_result(ssl()); verdict != X509_V_OK) {
      throw Error(fmt::format("{}: {}", operation, ::X509_verify_cert_error_string(verdict)));
    }
    throw_error(operation);
  }

  /// Repeats the call until it need not wait.
  Promise<> complete(std::string operation, int (*call)(SSL*), Delay limit) {
    const TimePoint deadline = Loop::current().now() + limit.value;
    while (true) {
      const std::optional<int> result = attempt(operation, call);
      if (result == 0) throw Error(operation + ": the peer closed the connection");
      if (result) co_return;
      const auto ready = SSL_want_write(ssl()) ? writable : readable;
      co_await timeout(ready(below_->number()), deadline - Loop::current().now(),
                       operation + ": timed out");
    }
  }

 private:
  /// Runs a read or a write for OpenSSL, which is C: an exception has to wait outside.
  template <typename Transfer>
  static int relay(BIO* link, int direction, Transfer transfer) noexcept {
    auto& self = *static_cast<Channel*>(::BIO_get_data(link));
    BIO_clear_retry_flags(link);
    try {
      if (const auto count = transfer(*self.below_)) return static_cast<int>(*count);
      ::BIO_set_flags(link, BIO_FLAGS_SHOULD_RETRY | direction);
    } catch (const std::exception&) {
      self.failure_ = std::current_exception();
    }
    return -1;
  }

  static BIO_METHOD* make_method() {
    BIO_METHOD* const method = ::BIO_meth_new(BIO_TYPE_SOURCE_SINK, "fibloop transport");
    require(method != nullptr, "set up TLS");
    ::BIO_meth_set_read(method, [](BIO* link, char* buffer, int size) {
      return relay(link, BIO_FLAGS_READ, [&](Transport& below) {
        const auto count = below.try_read({buffer, static_cast<std::size_t>(size)});
        // Anyone on the path can forge a TCP end, so it must not pass for the end of the data.
        if (count == 0U) throw detail::MissingEnd();
        return count;
      });
    });
    ::BIO_meth_set_write(method, [](BIO* link, const char* bytes, int size) {
      return relay(link, BIO_FLAGS_WRITE, [&](Transport& below) {
        const std::size_t count = below.try_write({bytes, static_cast<std::size_t>(size)});
        return count > 0 ? std::optional(count) : std::nullopt;
      });
    });
    ::BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return method;
  }

  Connection below_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_{nullptr, ::SSL_free};
  std::exception_ptr failure_;
};

/// Sends TLS's own end mark. That may have to wait for room, even after the stream has closed.
Promise<> end_output(std::shared_ptr<Channel> channel) {
  const auto send_mark = [](SSL* ssl) { return ::SSL_shutdown(ssl) < 0 ? -1 : 1; };
  const Promise<> sent = channel->complete("end TLS", send_mark, std::chrono::seconds(30));
  return sent.then([channel] { channel->below().shutdown_write(); })
      .catch_error([](const std::exception& /*peer_is_gone*/) {});
}

class TlsTransport final : public Transport {
 public:
  explicit TlsTransport(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  int number() const override { return channel_->below().number(); }
  os::Socket* socket() override { return channel_->below().socket(); }
  void shutdown_write() override { end_output(channel_).detach(); }

  // OpenSSL takes one record at a time from below. If all of it fits the caller's buffer, then
  // whatever is unread is still in the kernel, where the loop can see it.
  std::uint32_t smallest_read() const override { return record_size; }

  std::optional<std::size_t> try_read(std::span<char> buffer) override {
    return channel_->attempt("read from TLS", [&](SSL* ssl) {
      return ::SSL_read(ssl, buffer.data(), record_part(buffer.size()));
    });
  }

  std::size_t try_write(std::string_view bytes) override {
    std::size_t total = 0;
    while (total < bytes.size()) {
      const auto count = channel_->attempt("write to TLS", [&](SSL* ssl) {
        return ::SSL_write(ssl, bytes.data() + total, record_part(bytes.size() - total));
      });
      if (!count) break;
      if (*count == 0) throw Error("write to TLS: the peer closed the connection");
      total += *count;
    }
    return total;
  }

 private:
  static constexpr std::size_t record_size = SSL3_RT_MAX_PLAIN_LENGTH;
  static int record_part(std::size_t size) { return static_cast<int>(std::min(size, record_size)); }

  std::shared_ptr<Channel> channel_;
};

}  // namespace

Identity::Identity(const std::string& certificate_file, const std::string& key_file)
    : context(make_context(::TLS_server_method(), SSL_VERIFY_NONE)) {
  const CleanErrorQueue clean;
  require(::SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) == 1,
          fmt::format("load a PEM certificate from {:?}", certificate_file));
  require(::SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
              ::SSL_CTX_check_private_key(context.get()) == 1,
          fmt::format("load that certificate's unencrypted PEM key from {:?}", key_file));
}

Trust::Trust() {
  // Every `connect` makes one by default, and parsing a bundle of certificates stalls the loop.
  thread_local std::pair<std::string, std::string> last_settings;
  thread_local std::shared_ptr<SSL_CTX> last_context;
  const std::pair settings(variable("SSL_CERT_FILE"), variable("SSL_CERT_DIR"));
  if (!last_context || settings != last_settings) {
    last_context = make_system_context(settings.first, settings.second);
    last_settings = settings;
  }
  context = last_context;
}

Trust::Trust(const std::string& authority_file) : context(make_client_context()) {
  load_authorities(*context, authority_file);
}

Promise<Connection> accept(Connection connection, Identity identity, Delay limit) {
  auto channel = std::make_shared<Channel>(std::move(connection), identity.context.get());
  co_await channel->complete("TLS handshake with a client", ::SSL_accept, limit);
  co_return std::make_unique<TlsTransport>(std::move(channel));
}

Promise<Connection> connect(Connection connection, std::string host, Trust trust, Delay limit) {
  const std::string operation = fmt::format("TLS handshake with {:?}", host);
  if (host.ends_with('.')) host.pop_back();  // Certificates leave out the root's dot.
  // To OpenSSL an empty name means "check nothing", and a leading dot "any name below this".
  if (host.empty() || host.starts_with('.') || host.find('\0') != std::string::npos) {
    throw Error(operation + ": not a host name");
  }
  auto channel = std::make_shared<Channel>(std::move(connection), trust.context.get());
  SSL* const ssl = channel->ssl();
  if (const CleanErrorQueue clean;
      ::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(ssl), host.c_str()) != 1) {
    ::SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require(
        ::SSL_set1_host(ssl, host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, host.c_str()) == 1,
        operation);
  }
  co_await channel->complete(operation, ::SSL_connect, limit);
  co_return std::make_unique<TlsTransport>(std::move(channel));
}

}  // namespace fibloop::tls
