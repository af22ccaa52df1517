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
  std::string text_with_credentials() const { return get(CURLUPART_URL); }
  /// All of it, for a transfer, which then need not parse it again. `follow` leaves this as it is.
  const std::shared_ptr<CURLU>& parts() const { return parts_; }
  const std::string& host() const { return host_; }
  std::uint16_t port() const;
  std::string origin() const;
  bool secure() const { return text_.starts_with("https:"); }
  /// Whether the host is an address, and needs no look-up.
  bool numeric() const;

 private:
  void go_to(const std::string& text);
  void set(CURLUPart part, const std::string& text);
  std::string get(CURLUPart part, unsigned flags = 0) const;

  std::shared_ptr<CURLU> parts_;
  std::string text_;
  std::string host_;
};

}  // namespace fibloop::http::detail
