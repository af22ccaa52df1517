// The probes that ask whether a server speaks the protocol, with one client at a time.

#include <algorithm>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibbench/check/client.hpp>
#include <fibbench/check/probes.hpp>

namespace bench::check {

std::string one_request(Trial& trial) {
  trial.doing = R"(I connected and sent "10\n".)";
  std::optional<Client> client(trial.subject);
  client->ask(10);
  for (const int n : {0, 1, 20}) {
    trial.doing =
        fmt::format(R"(I had a reply, paused, and sent "{}\n" on the same connection.)", n);
    std::this_thread::sleep_for(Patience::tick);  // So that the server finds the socket empty.
    client->ask(n);
  }
  trial.doing = "I had my replies, and closed my sending side.";
  client->connection().half_close();
  client->expect_end();
  // Only a second client is sure to find the server waiting in accept.
  trial.doing = R"(One client had its replies and left. I connected again and sent "10\n".)";
  client.emplace(trial.subject).ask(10);
  return "requests are answered, one after another";
}

std::string split_request(Trial& trial) {
  trial.doing = R"(I sent "7\n1" and, after the first reply, "2\n": the requests 7 and 12.)";
  Client client(trial.subject);
  client.send("7\n1");
  client.expect(reply_for(7), causes::framing);
  client.send("2\n");
  client.expect(reply_for(12), causes::framing);

  trial.doing = R"(I sent "1", waited until the server had read it, and sent "5\n".)";
  client.send("1");
  client.wait_until_read();
  trial.likelier[&causes::dropped_connection] = &causes::piece_ends_connection;
  client.send("5\n");
  client.expect(reply_for(15), causes::framing);
  return "a request that comes in two pieces is put together";
}

std::string batch(Trial& trial) {
  trial.doing = R"(I sent "5\n6\n7\n" in one write.)";
  Client client(trial.subject);
  client.send("5\n6\n7\n");
  try {
    for (const int n : {5, 6, 7}) client.expect(reply_for(n), causes::out_of_order);
  } catch (Finding& finding) {
    if (finding.cause == &causes::no_reply) finding.cause = &causes::skipped_request;
    if (finding.cause == &causes::out_of_order && !client.line_within(200ms)) {
      finding.cause = &causes::skipped_request;
    }
    throw;
  }

  // The slowest comes first, to catch a server that replies in the order of finishing.
  std::vector<int> numbers{25};
  while (numbers.size() < 3000) numbers.push_back(static_cast<int>(numbers.size() % 13));
  trial.doing = fmt::format("I sent {} requests in one write.", numbers.size());
  client.send(fmt::format("{}\n", fmt::join(numbers, "\n")));
  const std::string first = client.line();
  compare_reply(first, reply_for(numbers[0]),
                first == reply_for(numbers[1]) ? causes::out_of_order : causes::wrong_reply);
  for (const int n : std::span(numbers).subspan(1)) client.expect(reply_for(n));
  return fmt::format("{} requests in one write are answered in order", numbers.size());
}

std::string bad_input(Trial& trial) {
  const std::vector<std::pair<std::string, std::string_view>> cases{
      {"hello", Client::any_error},
      {"-1", Client::any_error},
      {"2.5", Client::any_error},
      {"10 apples", Client::any_error},
      {"94", Client::any_error},
      {"18446744073709551626", Client::any_error},  // It is 10 if it wraps around.
      {std::string("\xff\0", 2), Client::any_error},
      {std::string(10'000, '0'), Client::any_error},
      {"10\r", "55"},
      {" \t10 ", "55"},
      {"+010", "55"},
      {"\n \r\n10", "55"},
  };
  Client client(trial.subject);
  for (const auto& [line, reply] : cases) {
    trial.doing = fmt::format(R"(I sent {}, and then "7\n".)",
                              line.size() > 100 ? fmt::format("a line of {} bytes", line.size())
                                                : fmt::format("{:?}", line + '\n'));
    client.send(line + '\n');
    client.expect(reply);
    client.ask(7);
  }
  return "a bad line gets one error, and the connection goes on";
}

std::string half_close(Trial& trial) {
  trial.doing = R"(I sent "10\n20", closed my sending side and went on reading.)";
  Client client(trial.subject);
  client.send("10\n20");
  client.connection().half_close();
  client.expect(reply_for(10));
  client.insist_on(reply_for(20), causes::never_closes);
  client.expect_end();
  return "the end of input finishes the last request, and then the connection";
}

std::string limits(Trial& trial) {
  Client client(trial.subject);
  trial.doing = R"(I sent "46\n".)";
  client.send("46\n");
  client.insist_on(Client::any_error, causes::no_limit);
  trial.doing = "I sent a request that was padded to 1024 bytes, and ended with CRLF.";
  client.send(std::string(1022, ' ') + "10\r\n");
  client.expect(reply_for(10), causes::no_limit);
  trial.doing = "I sent 1100 digits, and waited for the error before I sent the newline.";
  client.send(std::string(1100, '0'));
  client.insist_on(Client::any_error, causes::no_limit);
  client.send("10\n7\n");
  client.expect(reply_for(7), causes::no_limit);
  return "a number or a line that is past its limit is refused at once";
}

std::string reset(Trial& trial) {
  // After a close, only the second write raises SIGPIPE, and a server that gathers its replies may
  // write just once. After a half-close and a reset, the first write does.
  enum class Leaving { half_close_and_reset, reset, close };
  const std::vector<std::pair<Leaving, std::string_view>> ways{
      {Leaving::half_close_and_reset, "closed its sending side and then reset"},
      {Leaving::reset, "reset"},
      {Leaving::close, "closed"},
  };
  for (const auto& [leaving, words] : ways) {
    for (const std::string& requests :
         {std::string(), std::string("25\n1\n1\n1\n"), "25\n" + repeated("1\n", 2999)}) {
      trial.doing =
          fmt::format("A client {} its connection with {} replies due. Then a new one connected.",
                      words, std::ranges::count(requests, '\n'));
      std::optional<Client> leaver(trial.subject);
      leaver->ask(10);
      // No reply may come before the close. So the server is paused, or at least busy with the 25.
      trial.subject.interrupt([&, way = leaving] {
        leaver->send(requests);
        if (way == Leaving::half_close_and_reset) leaver->connection().half_close();
        if (way != Leaving::close) leaver->connection().reset();
        leaver.reset();
      });
      Client(trial.subject).ask(10);
    }
  }
  trial.subject.wait_until_it_rests();  // It may have answered the newcomer first, and yet die.
  Client(trial.subject).ask(10);
  return "a client that vanishes takes only its own connection along";
}

}  // namespace bench::check
