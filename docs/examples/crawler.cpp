// Follows a site's links, eight pages at once, with retries, until a deadline or Ctrl-C.
// Usage: example_crawler http://HOST:PORT SECONDS

#include <csignal>
#include <set>

#include <fmt/format.h>

#include <fibloop/async.hpp>
#include <fibloop/http/client.hpp>

using namespace fibloop;
using namespace std::chrono_literals;

struct Crawl {
  std::string site;
  http::Client client{};
  Semaphore at_once{8};
  std::set<std::string> seen{};
};

/// Each href="/..." of the page.
std::vector<std::string> links_in(const std::string& page) {
  std::vector<std::string> paths;
  for (auto at = page.find("href=\"/"); at != std::string::npos; at = page.find("href=\"/", at)) {
    at = page.find('/', at);
    paths.push_back(page.substr(at, page.find_first_of("\"#", at) - at));
  }
  return paths;
}

http::Response fetch(Crawl& crawl, const std::string& path) {
  for (int attempt = 1;; ++attempt) {
    try {
      const Permit permit = await(crawl.at_once.acquire());
      http::Response response = await(crawl.client.get(crawl.site + path));
      if (response.status >= 500) throw std::runtime_error(std::to_string(response.status));
      return response;
    } catch (const std::exception&) {  // Cancelled is not one, so it is never retried.
      if (attempt == 3) throw;
    }
    await(sleep(attempt * 100ms));
  }
}

void visit(Crawl& crawl, TaskGroup& group, const std::string& path) {
  if (!crawl.seen.insert(path).second) return;
  group.spawn([&crawl, &group, path] {
    try {
      const http::Response page = fetch(crawl, path);
      fmt::print("{}: {}\n", path, page.status);
      for (const std::string& link : links_in(page.body)) visit(crawl, group, link);
    } catch (const std::exception& error) {
      fmt::print("{}: failed: {}\n", path, error.what());
    }
  });
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("give a site and a number of seconds");
  const std::chrono::duration<double> limit(std::stod(argv[2]));
  run([&] {
    Crawl crawl{.site = argv[1]};
    const Promise<> pages = task_group([&](TaskGroup& group) { visit(crawl, group, "/"); });
    const Promise<> ctrl_c = signalled(SIGINT).then([] { throw std::runtime_error("stopped"); });
    await(timeout(race(pages, ctrl_c), limit, "out of time"));  // No task outlives this line.
  });
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return 1;
}
