#include <fibloop/http/detail/client/url.hpp>

#include <idn2.h>

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {
namespace {

#ifdef CURLU_GET_EMPTY  // From 8.8, libcurl drops the "?" of an empty query unless it is told.
constexpr unsigned even_if_empty = CURLU_GET_EMPTY;
#else
constexpr unsigned even_if_empty = 0;
#endif

bool is_beyond_ascii(unsigned char byte) { return byte >= 0x80; }

std::string encode_where(std::string_view text, bool (*needs_it)(unsigned char)) {
  if (std::ranges::none_of(text, needs_it)) return std::string(text);
  std::string encoded;
  for (const char& byte : text) {
    encoded += needs_it(byte) ? percent_encode({&byte, 1}) : std::string(1, byte);
  }
  return encoded;
}

// libcurl's own conversion depends on the locale, and fails in the one that programs start in.
std::string ascii_name(const std::string& host) {
  char* text = nullptr;
  const int code = ::idn2_to_ascii_8z(host.c_str(), &text, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL);
  const std::unique_ptr<char, void (*)(void*)> owner(text, ::idn2_free);
  if (code != IDN2_OK) throw ClientError(fmt::format("not a host name: {}", ::idn2_strerror(code)));
  return text;
}

/// Whether the path has "." or ".." as `percent_encode` writes them. They were meant as a name, but
/// many servers would take them as a step through the folders.
bool has_encoded_dot_segment(std::string_view url) {
  if (url.find('%') == std::string_view::npos) return false;
  url = url.substr(0, url.find_first_of("?#"));
  while (!url.empty()) {
    const std::string_view segment = url.substr(0, url.find('/'));
    for (const std::string_view dots : {"%2E", "%2E%2E", ".%2E", "%2E."}) {
      if (same_ignoring_case(segment, dots)) return true;
    }
    url.remove_prefix(std::min(segment.size() + 1, url.size()));
  }
  return false;
}

std::string decoded(std::string_view credentials) try {
  return percent_decode(credentials);
} catch (const Refusal&) {
  throw ClientError("the URL's user or password has a NUL in it");
}

}  // namespace

Url::Url(std::string_view text) : parts_(::curl_url(), ::curl_url_cleanup) {
  go_to(encode_where(text, is_beyond_ascii));
}

// Servers do send spaces there, and browsers follow them.
void Url::follow(std::string_view location) {
  // libcurl 7.88 would take a slash in the old fragment for the end of the folder.
  ::curl_url_set(parts_.get(), CURLUPART_FRAGMENT, nullptr, 0);
  go_to(encode_where(location,
                     [](unsigned char byte) { return byte == ' ' || is_beyond_ascii(byte); }));
}

void Url::go_to(const std::string& text) {
  if (has_encoded_dot_segment(text))
    throw ClientError("a segment of the path is an encoded . or ..");
  set(CURLUPART_URL, text);
  const std::string scheme = get(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    throw ClientError(fmt::format("the URL's scheme must be http or https, not {}", scheme));
  }
  host_ = get(CURLUPART_HOST);
  if (std::ranges::any_of(host_, is_beyond_ascii)) {
    set(CURLUPART_HOST, ascii_name(host_));
    host_ = get(CURLUPART_HOST);
  }
  const std::string port = marked(":", CURLUPART_PORT);
  const int usual_port = scheme == "https" ? 443 : 80;
  port_ = port.empty() ? usual_port : std::stoi(port.substr(1));
  authority_ = port_ == usual_port ? host_ : host_ + port;
  target_ = get(CURLUPART_PATH) + marked("?", CURLUPART_QUERY);
  credentials_ = decoded(get(CURLUPART_USER) + ':' + get(CURLUPART_PASSWORD));
  if (credentials_ == ":") credentials_.clear();

  std::string zoned_host = host_;
  zoned_host.insert(host_.size() - 1, marked("%25", CURLUPART_ZONEID));
  text_ = scheme + "://" + zoned_host + port + target_ + marked("#", CURLUPART_FRAGMENT);
  origin_ = fmt::format("{}://{}:{}", scheme, zoned_host, port_);
  for (char& byte : origin_) byte = static_cast<char>(std::tolower(byte));
}

std::string Url::bare_host() const {
  return host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
}

void Url::set(CURLUPart part, const std::string& text) {
  const CURLUcode code = text.find('\0') != std::string::npos
                             ? CURLUE_MALFORMED_INPUT
                             : ::curl_url_set(parts_.get(), part, text.c_str(), 0);
  if (code != CURLUE_OK) {
    throw ClientError(
        fmt::format("not a URL like http://host/path: {}", ::curl_url_strerror(code)));
  }
}

std::string Url::marked(std::string_view mark, CURLUPart part) const {
  char* text = nullptr;
  ::curl_url_get(parts_.get(), part, &text, even_if_empty);
  const std::unique_ptr<char, void (*)(void*)> owner(text, ::curl_free);
  return text != nullptr ? std::string(mark).append(text) : "";
}

}  // namespace fibloop::http::detail
