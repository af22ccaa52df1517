#include <bench/http/clients.hpp>

#include <curl/curl.h>

#include <array>

#include <bench/harness.hpp>
#include <bench/http/bodies.hpp>
#include <fibloop/async.hpp>
#include <fibloop/http/client.hpp>

namespace bench {
namespace {

constexpr int at_once = 16;

class ReplyCounter {
 public:
  explicit ReplyCounter(Seconds length) : length_(length) {}

  /// Returns whether there is time for another request.
  bool count(long status, std::string_view body) {
    verify(status == 200 && body == short_body);
    ++replies_;
    return elapsed() < length_;
  }

  double rate() const { return replies_ / elapsed().count(); }

 private:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

  Seconds length_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int replies_ = 0;
};

struct CurlRequest {
  std::unique_ptr<CURL, void (*)(CURL*)> easy{::curl_easy_init(), ::curl_easy_cleanup};
  std::string body;
};

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, std::string* body) {
  body->append(bytes, size);
  return size;
}

}  // namespace

double fetch_with_fibloop(const std::string& url, Seconds length) {
  using namespace fibloop;
  const http::Client client;
  ReplyCounter replies(length);
  std::vector<Promise<>> tasks(at_once);
  for (Promise<>& task : tasks) {
    task = spawn([&] {
      while (true) {
        const http::Response reply = await(client.fetch({.url = url}));
        if (!replies.count(reply.status, reply.body)) return;
      }
    });
  }
  await(all(std::move(tasks)));
  return replies.rate();
}

double fetch_with_libcurl(const std::string& url, Seconds length) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(::curl_url(), ::curl_url_cleanup);
  ::curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  const std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi(::curl_multi_init(),
                                                            ::curl_multi_cleanup);
  std::array<CurlRequest, at_once> requests;
  for (auto& [easy, body] : requests) {
    ::curl_easy_setopt(easy.get(), CURLOPT_CURLU, parsed.get());
    ::curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
    ::curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
    ::curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, take_body);
    ::curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &body);
    ::curl_easy_setopt(easy.get(), CURLOPT_PRIVATE, &body);
    ::curl_multi_add_handle(multi.get(), easy.get());
  }

  ReplyCounter replies(length);
  for (int running = at_once, unused = 0; running > 0;) {
    ::curl_multi_wait(multi.get(), nullptr, 0, 1000, nullptr);
    ::curl_multi_perform(multi.get(), &unused);
    while (const CURLMsg* const done = ::curl_multi_info_read(multi.get(), &unused)) {
      CURL* const easy = done->easy_handle;
      std::string* body = nullptr;
      long status = 0;
      ::curl_easy_getinfo(easy, CURLINFO_PRIVATE, &body);
      ::curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
      ::curl_multi_remove_handle(multi.get(), easy);
      if (replies.count(status, std::exchange(*body, {}))) {
        ::curl_multi_add_handle(multi.get(), easy);
      } else {
        --running;
      }
    }
  }
  return replies.rate();
}

}  // namespace bench
