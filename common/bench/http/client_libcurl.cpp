// The floor that libcurl sets for `make compare-http`; see client_job.hpp. It is a bare epoll loop
// whose handles are set up once, with no time limits and no look at the headers.

#include <curl/curl.h>
#include <sys/epoll.h>

#include <array>
#include <vector>

#include <bench/http/client_job.hpp>
#include <fibloop/os/descriptor.hpp>

namespace bench {
namespace {

struct Fetcher {
  std::unique_ptr<CURL, void (*)(CURL*)> easy{::curl_easy_init(), ::curl_easy_cleanup};
  std::string body;
  std::string_view unsent;
};

std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, Fetcher* fetcher) {
  fetcher->body.append(bytes, size);
  return size;
}

std::size_t give_body(char* room, std::size_t /*one*/, std::size_t size, Fetcher* fetcher) {
  const std::size_t count = fetcher->unsent.copy(room, size);
  fetcher->unsent.remove_prefix(count);
  return count;
}

class BareClient {
 public:
  explicit BareClient(ClientJob& job) : job_(job) {
    const curl_socket_callback on_socket = [](CURL*, int socket, int events, void* self, void*) {
      static_cast<BareClient*>(self)->watch(socket, events);
      return 0;
    };
    ::curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, on_socket);
    ::curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    ::curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{ClientJob::at_once});
    ::curl_url_set(url_.get(), CURLUPART_URL, job.url.c_str(), 0);
    for (Fetcher& fetcher : fetchers_) set_up(fetcher);
  }

  void run() {
    for (Fetcher& fetcher : fetchers_) start(fetcher);
    std::array<epoll_event, ClientJob::at_once> events{};
    while (running_ > 0) {
      long patience = 0;
      ::curl_multi_timeout(multi_.get(), &patience);
      const int count =
          ::epoll_wait(epoll_.number(), events.data(), events.size(), static_cast<int>(patience));
      if (count <= 0) act(CURL_SOCKET_TIMEOUT, 0);
      for (int index = 0; index < count; ++index) {
        const epoll_event event = events[index];
        act(event.data.fd, ((event.events & EPOLLIN) != 0 ? CURL_CSELECT_IN : 0) |
                               ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
      }
    }
  }

 private:
  void set_up(Fetcher& fetcher) const {
    const auto set = [&](CURLoption option, auto value) {
      ::curl_easy_setopt(fetcher.easy.get(), option, value);
    };
    set(CURLOPT_PRIVATE, &fetcher);
    set(CURLOPT_CURLU, url_.get());
    set(CURLOPT_URL, job_.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROXY, job_.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_USERAGENT, "libcurl");
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_WRITEFUNCTION, take_body);
    set(CURLOPT_WRITEDATA, &fetcher);
    if (!job_.unix_socket.empty()) set(CURLOPT_UNIX_SOCKET_PATH, job_.unix_socket.c_str());
    if (job_.upload.empty()) return;
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_UPLOAD_BUFFERSIZE, 256 * 1024L);  // As fibloop's.
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(job_.upload.size()));
    set(CURLOPT_HTTPHEADER, no_expect_.get());
    set(CURLOPT_READFUNCTION, give_body);
    set(CURLOPT_READDATA, &fetcher);
  }

  void start(Fetcher& fetcher) {
    fetcher.body.clear();
    fetcher.unsent = job_.upload;
    ::curl_multi_add_handle(multi_.get(), fetcher.easy.get());
    ++running_;
  }

  // A socket stays in the epoll set between requests. The servers close none during a run.
  void watch(int socket, int wanted) {
    if (wanted == CURL_POLL_REMOVE) return;
    if (socket >= std::ssize(watched_)) watched_.resize(socket + 1);
    const int before = std::exchange(watched_[socket], wanted);
    if (before == wanted) return;
    epoll_event event{.data = {.fd = socket}};
    if ((wanted & CURL_POLL_IN) != 0) event.events |= EPOLLIN;
    if ((wanted & CURL_POLL_OUT) != 0) event.events |= EPOLLOUT;
    ::epoll_ctl(epoll_.number(), before == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, socket, &event);
  }

  void act(int socket, int events) {
    int count = 0;
    ::curl_multi_socket_action(multi_.get(), socket, events, &count);
    while (const CURLMsg* const message = ::curl_multi_info_read(multi_.get(), &count)) {
      if (message->data.result != CURLE_OK)
        throw std::runtime_error(::curl_easy_strerror(message->data.result));
      Fetcher* fetcher = nullptr;
      long status = 0;
      ::curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetcher);
      ::curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &status);
      ::curl_multi_remove_handle(multi_.get(), fetcher->easy.get());
      --running_;
      if (job_.take_reply(status, fetcher->body)) start(*fetcher);
    }
  }

  ClientJob& job_;
  fibloop::os::Descriptor epoll_{::epoll_create1(EPOLL_CLOEXEC)};
  std::vector<int> watched_;  // libcurl's latest wish, by socket.
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> no_expect_{
      ::curl_slist_append(nullptr, "Expect:"), ::curl_slist_free_all};
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_{::curl_url(), ::curl_url_cleanup};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{::curl_multi_init(), ::curl_multi_cleanup};
  std::array<Fetcher, ClientJob::at_once> fetchers_;
  int running_ = 0;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_client({argv + 1, argv + argc},
                           [](bench::ClientJob& job) { bench::BareClient(job).run(); });
}
