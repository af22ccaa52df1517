// An http or https URL, as libcurl reads it.
#pragma once

#include <curl/curl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace fibloop::http::detail {

/// It is kept in ASCII: a host in its "xn--" form, and the rest percent-encoded. A bad URL throws
/// ClientError, whose message leaves the URL out, as it may hold a password.
class Url {
 public:
  explicit Url(std::string_view text);

  /// Goes to a redirect's Location, which may be relative to where it is now.
  void follow(std::string_view location);

  /// It leaves out the user and the password, and so is fit to show.
  const std::string& text() const { return text_; }
  /// The scheme, host and port, in one spelling.
  const std::string& origin() const { return origin_; }
  bool secure() const { return text_.starts_with("https:"); }
  const std::string& host() const { return host_; }
  /// Without the brackets of an IPv6 address.
  std::string bare_host() const;
  /// The network interface of a link-local IPv6 address. Empty for any other host.
  std::string zone() const { return get(CURLUPART_ZONEID); }
  std::uint16_t port() const { return port_; }
  /// For the Host header: the host, and the port unless it is the usual one.
  const std::string& authority() const { return authority_; }
  /// The path and the query.
  const std::string& target() const { return target_; }
  /// "user:password", decoded. Empty if it has neither.
  const std::string& credentials() const { return credentials_; }

 private:
  void go_to(const std::string& text);
  void set(CURLUPart part, const std::string& text);
  /// The part with the mark before it, or nothing if there is no such part.
  std::string marked(std::string_view mark, CURLUPart part) const;
  std::string get(CURLUPart part) const { return marked("", part); }

  std::unique_ptr<CURLU, void (*)(CURLU*)> parts_;
  std::string text_;
  std::string origin_;
  std::string host_;
  std::string authority_;
  std::string target_;
  std::string credentials_;
  std::uint16_t port_ = 0;
};

}  // namespace fibloop::http::detail
