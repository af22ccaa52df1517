#include <fibloop/http/detail/transfer.hpp>

#include <fmt/format.h>

#include <fibloop/os/kernel_queues.hpp>
#include <fibloop/tls/detail/error_queue.hpp>

namespace fibloop::http::detail {
namespace {

constexpr std::size_t most_unread = std::size_t{64} * 1024;
constexpr std::size_t largest_head = std::size_t{64} * 1024;

// Text seldom shrinks to less than a twentieth, and gzip can reach a thousandth.
constexpr std::size_t most_expansion = 200;

/// Whether doing it twice is the same as doing it once (RFC 9110, 9.2.2).
bool is_idempotent(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "PUT" ||
         method == "DELETE";
}

/// Whether there is no such header, or just one, with one of these values.
bool is_absent_or_among(const Headers& headers, std::string_view wanted_name,
                        std::initializer_list<std::string_view> values) {
  int count = 0;
  for (const auto [name, value] : headers) {
    if (!same_ignoring_case(name, wanted_name)) continue;
    const auto matches = [text = value](std::string_view known) {
      return same_ignoring_case(text, known);
    };
    if (++count > 1 || std::ranges::none_of(values, matches)) return false;
  }
  return true;
}

[[noreturn]] void refuse_as_too_large(std::size_t max_body) {
  throw ClientError(fmt::format("the body exceeds {} bytes: stream it with open", max_body));
}

}  // namespace

bool is_redirect(const Response& response) {
  const int status = response.status;
  return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
         response.headers.get("Location");
}

template <typename Number>
Number Transfer::number(CURLINFO which) const {
  Number value = 0;
  ::curl_easy_getinfo(handle(), which, &value);
  return value;
}

Transfer* Transfer::of(void* handle) {
  void* self = nullptr;
  ::curl_easy_getinfo(handle, CURLINFO_PRIVATE, &self);
  return static_cast<Transfer*>(self);
}

Transfer::~Transfer() {
  stop();
  pull_.cancel();
  result_.promise().cancel();
}

Promise<Response> Transfer::start(std::shared_ptr<Permit> permit, Body body) {
  body_ = body;
  permit_ = std::move(permit);
  pool_->add(*this);
  return result_.promise();
}

Operation<std::string> Transfer::read() {
  pool_->require_own_thread();
  return readers_.operation<std::string>([this] { return try_read(); });
}

std::optional<std::string> Transfer::try_read() {
  if (!readers_.empty()) throw std::logic_error("two tasks read one body at once");
  if (received_.empty()) unpause();
  if (received_.empty() && !finished_) return std::nullopt;
  if (received_.empty() && error_) std::rethrow_exception(error_);
  return std::exchange(received_, {});
}

std::optional<std::uint64_t> Transfer::upload_position() const {
  if (!connected_ || finished_) return std::nullopt;
  const std::uint64_t written = number<curl_off_t>(CURLINFO_SIZE_UPLOAD_T);
  const std::size_t in_kernel = os::send_queue(socket_).unacknowledged;
  const bool all_written =
      request_->read ? upload_ended_ && unsent_.size() == 0 : written >= request_->body.size();
  if (all_written && in_kernel == 0) return std::nullopt;
  return written - in_kernel;
}

bool Transfer::check_may_send() {
  if (!sent_ || (is_idempotent(request_->method) && !request_->read)) return true;
  error_ = std::make_exception_ptr(
      ClientError("the connection ended with no response: the request may have taken effect"));
  return false;
}

std::size_t Transfer::take_header(std::span<char> bytes) {
  if (has_head_) return bytes.size();  // A trailer.
  head_size_ += bytes.size();
  if (head_size_ > largest_head) {
    throw ClientError(fmt::format("the response's headers exceed {} bytes", largest_head));
  }
  if (bytes.front() != '\r' && bytes.front() != '\n') return bytes.size();

  response_.status = static_cast<int>(number<long>(CURLINFO_RESPONSE_CODE));
  if (response_.status >= 200) take_head();
  return bytes.size();
}

void Transfer::take_head() {
  curl_header* field = nullptr;
  while ((field = ::curl_easy_nextheader(handle(), CURLH_HEADER, -1, field)) != nullptr) {
    // libcurl 7.88 leaves the line's end in a value that is empty.
    const std::string_view value = field->value;
    try {
      response_.headers.add(field->name, value.substr(0, value.find_last_not_of("\r\n") + 1));
    } catch (const std::invalid_argument& error) {
      throw ClientError(fmt::format("bad response: {}", error.what()));
    }
  }
  has_head_ = true;
  check_encodings();

  // Nobody waits for the body of a redirect that is followed.
  const ClientOptions& options = pool_->options();
  if (options.max_redirects != 0 && is_redirect(response_)) body_ = Body::streamed;
  const auto length = decompressing_ ? -1 : number<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
  if (body_ == Body::streamed) {
    if (length >= 0) response_.length = length;
    return result_.resolve(std::move(response_));
  }
  if (length <= 0 || request_->method == "HEAD" || response_.status == 304) return;
  if (std::cmp_greater(length, options.max_body)) refuse_as_too_large(options.max_body);
  received_.reserve(length);
}

void Transfer::check_encodings() {
  Headers& headers = response_.headers;
  if (!is_absent_or_among(headers, "Transfer-Encoding", {"chunked", "identity"})) {
    throw ClientError("bad response: a Transfer-Encoding other than chunked");
  }
  if (!asked_for_gzip_ || is_absent_or_among(headers, "Content-Encoding", {"identity", ""})) return;
  if (!is_absent_or_among(headers, "Content-Encoding", {"gzip", "x-gzip", "deflate"})) {
    throw UnknownEncoding();
  }
  decompressing_ = true;
  for (const char* about_the_compressed_bytes :
       {"Content-Encoding", "Content-Length", "Content-MD5", "Content-Digest", "Repr-Digest"}) {
    headers.remove(about_the_compressed_bytes);
  }
}

std::size_t Transfer::take_body(std::span<char> bytes) {
  // What libcurl has kept during a pause is taken whole, or it would copy the rest again each time.
  if (body_ == Body::streamed && received_.size() >= most_unread && !catching_up_) {
    paused_ = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  std::string_view input(bytes.data(), bytes.size());
  if (!decompressing_) {
    count_body(input.size());
    received_ += input;
  } else if (!input.empty()) {
    if (!inflater_) inflater_.emplace(input.front());
    while (const std::size_t count = inflater_->inflate(input, received_)) count_body(count);
  }
  // With nothing to take, the reader would call `unpause` inside this callback of libcurl's.
  if (!received_.empty()) readers_.retry();
  return bytes.size();
}

void Transfer::count_body(std::size_t size) {
  body_size_ += size;
  const std::size_t max_body = pool_->options().max_body;
  if (body_size_ <= max_body) return;
  if (body_ == Body::whole) refuse_as_too_large(max_body);
  if (!decompressing_) return;
  // libcurl may not have counted its latest read yet.
  const std::size_t compressed = number<curl_off_t>(CURLINFO_SIZE_DOWNLOAD_T) + CURL_MAX_WRITE_SIZE;
  if (body_size_ / most_expansion <= compressed) return;
  throw ClientError(fmt::format(
      "the body exceeds {} bytes and {} times its compressed size: it may be a decompression bomb",
      max_body, most_expansion));
}

std::size_t Transfer::give_body(std::span<char> room) {
  const std::size_t count = unsent_.bytes().copy(room.data(), room.size());
  unsent_.drop_front(count);
  pull_upload();
  if (count > 0 || upload_ended_) return count;
  paused_ = true;
  return CURL_READFUNC_PAUSE;
}

void Transfer::pull_upload() {
  if (finished_ || upload_ended_ || pull_.pending() || unsent_.size() >= most_unsent) return;
  // The read starts later: the source may be another transfer, and libcurl cannot be entered twice.
  pull_ = resolved()
              .then([request = request_] { return request->read(); })
              .on_settled([weak = weak_from_this(), keep = request_](Outcome<std::string> piece) {
                if (const auto self = weak.lock()) self->take_upload(std::move(piece));
              });
}

void Transfer::take_upload(Outcome<std::string> piece) {
  pull_ = {};
  if (!piece.ok()) return fail(piece.error);
  const std::string bytes = piece.take();
  upload_ended_ = bytes.empty();
  unsent_.make_room(bytes.size());
  unsent_.append({}, bytes);
  pull_upload();
  unpause();
}

void Transfer::unpause() {
  if (finished_ || !std::exchange(paused_, false)) return;
  const tls::detail::CleanErrorQueue clean;
  catching_up_ = received_.size() < most_unread;  // It may be only the upload that can go on.
  const CURLcode code = ::curl_easy_pause(handle(), CURLPAUSE_CONT);
  catching_up_ = false;
  if (code != CURLE_OK) finish(code);
}

void Transfer::finish(CURLcode result) {
  if (error_) return fail(error_);
  if (result != CURLE_OK) return fail(error_for(result));
  if (!has_head_)
    return fail(std::make_exception_ptr(ClientError("the response ended in its headers")));
  if (inflater_ && !inflater_->is_whole()) {
    return fail(
        std::make_exception_ptr(ClientError("bad response: its compressed content is cut short")));
  }
  stop();
  pool_->reuse(std::move(easy_));
  if (body_ == Body::streamed) return readers_.retry();
  response_.body = std::move(received_);
  result_.resolve(std::move(response_));
}

std::exception_ptr Transfer::error_for(CURLcode result) const {
  std::string cause = explanation_[0] != '\0' ? explanation_.data() : ::curl_easy_strerror(result);
  // libcurl has no time limit from us but the one on connecting.
  if (sent_ || (result != CURLE_COULDNT_CONNECT && result != CURLE_OPERATION_TIMEDOUT)) {
    return std::make_exception_ptr(ClientError(cause));
  }
  // It names the URL's host, even where it tried a Unix socket.
  if (const std::string& path = pool_->route().unix_socket; !path.empty()) {
    const auto code = static_cast<int>(number<long>(CURLINFO_OS_ERRNO));
    cause = fmt::format("cannot connect to {}: {}", path, std::generic_category().message(code));
  }
  return std::make_exception_ptr(NotConnected(cause));
}

void Transfer::fail(std::exception_ptr error) {
  if (finished_) return;
  stop();
  error_ = std::move(error);
  result_.reject(error_);
  readers_.retry();
}

void Transfer::stop() {
  finished_ = true;
  if (!permit_) return;  // It never started, or has stopped already.
  pool_->remove(*this);
  permit_.reset();
}

}  // namespace fibloop::http::detail
