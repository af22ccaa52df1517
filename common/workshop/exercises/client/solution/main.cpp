// Sends all its requests to a server at once, and prints the replies.
// Usage: PROGRAM ADDRESS REQUEST...

#include "await.hpp"
#include "client.hpp"
#include "connect.hpp"

void ask_all(const os::Address& server, const std::vector<std::string>& requests) {
  Client client(connect_to(server));
  std::vector<Promise<std::string>> replies;
  replies.reserve(requests.size());
  for (const std::string& request : requests) replies.push_back(client.ask(request));
  for (const std::string& reply : await(all(std::move(replies)))) fmt::print("{}\n", reply);
}

/// A blank line would get no reply, and two lines would get two.
bool is_one_request(std::string_view text) {
  return text.find('\n') == text.npos && text.find_first_not_of(" \t\r") != text.npos;
}

int main(int argc, char** argv) {
  int exit_code = 1;
  spawn(Fiber([&] {
    try {
      if (argc < 3 || !std::all_of(argv + 2, argv + argc, is_one_request)) {
        throw std::invalid_argument("give an address and some requests, as in: 12021 10 20");
      }
      ask_all(os::Address::parse(argv[1]), {argv + 2, argv + argc});
      exit_code = 0;
    } catch (const std::exception& error) {
      fmt::print(stderr, "error: {}\n", error.what());
    }
  }));
  Loop::current().run();
  return exit_code;
}
