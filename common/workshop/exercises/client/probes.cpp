// The connect and the Client, with the probes in the server's place.

#include <fcntl.h>
#include <unistd.h>

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

void run_loop() {
  expect(run_until_idle(),
         {"the loop spins", "It was never left with nothing to do.",
          "A socket is nearly always writable, and at its end it stays readable. Watch it for "
          "writing only while there are bytes to send, and for nothing after a failure."});
}

/// A call of connect_to, in a task.
struct Attempt {
  explicit Attempt(const os::Address& server) {
    spawn(Fiber([this, server] {
      try {
        socket = connect_to(server);
      } catch (const std::system_error& failure) {
        error = failure.code();
      }
    }));
    expect(run_until_idle(), {"the loop never rests while a task connects", "It kept looking.",
                              "Call connect once, and then wait_for with Direction::write. Do not "
                              "try again on a timer."});
  }

  std::optional<Socket> socket;
  std::error_code error;
};

Socket listen_with(int backlog) { return Socket::listen(os::Address::parse("0"), backlog); }

void connecting() {
  const char* const how =
      "Make the socket with SOCK_NONBLOCK. connect then fails with EINPROGRESS, which is no error. "
      "Wait for Direction::write, and then ask socket.error().";
  probe("connect", "A task connected to a server that listens, and that says nothing.");
  if_stuck({"connect_to keeps the thread", "It did not let the loop run.", how});
  if_thrown(how);
  const Socket listener = listen_with(8);
  const Attempt good(listener.local_address());
  expect(!good.error, {"a connect that is under way is taken for a failure",
                       fmt::format("It threw: {}.", good.error.message()), how});
  expect(good.socket.has_value(),
         {"connect_to does not notice that it is connected", "The task slept on.",
          "A socket that has connected is writable, and not readable. Wait for Direction::write."});
  expect((::fcntl(good.socket->number(), F_GETFL) & O_NONBLOCK) != 0,
         {"a blocking connect can hold up every task", "The socket is in blocking mode.", how});

  step("A task connected to a port on which nothing listens.");
  if_thrown("Throw a std::system_error with the code that socket.error() gives.");
  const os::Address closed = listen_with(8).local_address();
  const Attempt refused(closed);
  expect(
      refused.error == std::errc::connection_refused,
      {"a refusal goes unnoticed",
       refused.socket ? "connect_to returned a socket." : "It did not throw that error.",
       "The socket becomes writable after a failure too, and errno knows nothing of it. After the "
       "wait, ask socket.error(), once, and throw that as a std::system_error."});

  step("A task connected to a server that does not answer, since its backlog is full.");
  if_stuck({"connect_to keeps the thread", "It did not let the loop run.", how});
  std::optional<Socket> full = listen_with(0);
  const Attempt filler(full->local_address());
  const int number = os::Descriptor(::dup(full->number())).number();  // The next one that is free.
  const Attempt slow(full->local_address());
  expect(!slow.socket && !slow.error, {"connect_to does not wait for the handshake",
                                       "It came back with no connection made.", how});
  ::shutdown(number, SHUT_RDWR);  // Ends the attempt.
  run_loop();
  pass("a task connects while the loop goes on");
}

/// A Client, and the server's end of its connection.
struct Rig {
  Rig() : Rig(Socket::pair()) {}
  explicit Rig(std::pair<Socket, Socket> ends)
      : client(std::make_unique<Client>(std::move(ends.first))), server(std::move(ends.second)) {}

  /// All that reaches the server until the client has no more to send.
  std::string read() {
    std::string all;
    for (run_loop(); const auto bytes = server->try_read(); run_loop()) {
      if (bytes->empty() || all.size() > 1000) break;
      all += *bytes;
    }
    return all;
  }

  void write(std::string_view bytes) {
    std::ignore = ::write(server->number(), bytes.data(), bytes.size());
    run_loop();
  }

  std::unique_ptr<Client> client;
  std::optional<Socket> server;
};

/// The reply, or how the promise stands.
std::string state_of(const Promise<std::string>& reply) {
  try {
    return reply.pending() ? "pending" : reply.result();
  } catch (const std::exception&) {
    return "rejected";
  }
}

using Replies = std::vector<Promise<std::string>>;
using Words = std::vector<std::string>;

void expect_states(const Replies& replies, const Words& wanted, const char* title,
                   const char* cause) {
  Words states;
  for (const auto& reply : replies) states.push_back(state_of(reply));
  expect(states == wanted,
         {title, fmt::format("The promises are {}, and not {}.", states, wanted), cause});
}

void asking() {
  const char* const lines =
      "Add what you read to input_. For every newline in it, resolve the front of waiting_ with "
      "the text before it, pop that, and erase the line and its newline. Keep the rest.";
  const char* const again =
      "The loop calls a watcher once. receive must call when_ready again while requests wait.";
  probe("send", R"(I asked "a", "b" and "c", from no task. The kernel took 3 bytes at a time.)");
  if_missing(
      "ask must not wait, since its caller need not be a task. Leave the rest to when_ready.");
  if_stuck({"ask or send keeps the thread", "It did not return.",
            "Try once, and leave the rest to when_ready."});
  Rig rig;
  fakes.send = [](std::string_view) { return 3; };
  const Replies replies{rig.client->ask("a"), rig.client->ask("b"), rig.client->ask("c")};
  const std::string sent = rig.read();
  fakes.send = nullptr;
  const std::string seen = fmt::format("The server got {:?}.", sent.substr(0, 40));
  expect(!sent.empty(), {"a request is not sent", seen,
                         "ask must add it to output_, and call when_ready(Direction::write, "
                         "&Client::send). send must call try_write."});
  expect(sent.find('\n') != std::string::npos,
         {"a request has no newline", seen, "ask must add one."});
  expect(sent != "a\n",
         {"a request waits for the reply to the one before", seen, "Send each at once."});
  expect(sent == "a\nb\nc\n",
         {"a short write is mishandled", seen,
          "ask must append to output_. send must erase exactly what try_write took, and call "
          "when_ready again while bytes are left."});
  expect_states(replies, {"pending", "pending", "pending"}, "a promise does not wait for its reply",
                "Keep its Deferred in waiting_, for receive.");
  pass("every request goes out, before any reply has come");

  probe("receive", R"(The server sent "one\n", then "t", and then "wo\nerror: three\n".)");
  if_stuck({"receive keeps the thread", "It did not return.", lines});
  if_missing(lines);
  rig.write("one\n");
  expect(std::ranges::any_of(replies, [](const auto& reply) { return !reply.pending(); }),
         {"a reply does not reach its promise", "All three stayed pending.",
          "ask must push the Deferred to waiting_, and call when_ready(Direction::read, "
          "&Client::receive). receive must resolve it."});
  expect(!replies[0].pending(),
         {"a reply goes to the wrong request", "The oldest stayed pending.",
          "Replies come in the order asked. Push at the back of waiting_, and pop at its front."});
  expect_states(replies, {"one", "pending", "pending"}, "the first reply is not cut out as it came",
                lines);
  rig.write("t");
  expect_states(replies, {"one", "pending", "pending"}, "half a line is taken for a reply", lines);
  rig.write("wo\nerror: three\n");
  expect(!replies[1].pending(),
         {"only the first read is made", "The second reply never arrived.", again});
  expect_states(replies, {"one", "two", "error: three"}, "replies are not cut at their newlines",
                lines);

  step("All was answered. I asked once more, and the first read found nothing after all.");
  if_missing("Even after a wait, try_read may give no value. Then just watch again.");
  const Replies next{rig.client->ask("d")};
  expect(rig.read() == "d\n",
         {"a later request is not sent", "The server did not get it.",
          "Whenever ask finds output_ empty, no send is arranged. Call when_ready."});
  fakes.empty_reads = 1;
  rig.write("four\n");
  expect(fakes.empty_reads == 0,
         {"a later reply is not read", "Its promise stayed pending.",
          "Whenever ask finds waiting_ empty, no receive is arranged. Call when_ready."});
  expect_states(next, {"four"}, "\"nothing yet\" is mishandled",
                "No value from try_read is not the end, which is an empty string. Watch again.");
  expect(
      !loop_has_work(),
      {"an idle client keeps the loop going", "With no request left, it still watched its socket.",
       "Watch for reading only while requests wait, or the program never ends."});
  pass("each line goes to the oldest request, however the bytes are cut");
}

void asking_much() {
  probe("both-ways",
        "I asked 600 long requests. The server echoed them, and read only while it could write.");
  Rig rig;
  Replies replies;
  const auto request = [](std::size_t index) { return fmt::format("{:>999}", index); };
  while (replies.size() < 600) replies.push_back(rig.client->ask(request(replies.size())));
  std::string unsent;
  for (bool moved = true; moved;) {
    run_loop();
    note_progress();
    moved = false;
    while (true) {
      if (unsent.empty()) unsent = rig.server->try_read().value_or("");
      const std::size_t count = unsent.empty() ? 0 : rig.server->try_write(unsent);
      if (count == 0) break;
      unsent.erase(0, count);
      moved = true;
    }
  }
  for (std::size_t index = 0; index < replies.size(); ++index) {
    expect(!replies[index].pending(),
           {"client and server wait for each other", fmt::format("Only {} replies arrived.", index),
            "A server stops reading from a client that takes no replies. So read from the first "
            "request on, and do not wait until output_ is empty. A write that takes nothing is no "
            "failure."});
    expect(state_of(replies[index]) == request(index),
           {"a request does not get its own reply", fmt::format("Request {} did not.", index),
            "try_write may take nothing, and a read may end anywhere in a line. Neither is a "
            "failure."});
  }
  pass("it reads while it still has requests to send");
}

void failing() {
  const char* const how =
      "fail must keep the error in failure_, unwatch both directions, and reject every Deferred in "
      "waiting_.";
  probe("failure",
        "Three requests waited. The server sent one reply and half of the next, and closed.");
  if_thrown(how);
  if_crashed(how);
  Rig rig;
  const Replies replies{rig.client->ask("a"), rig.client->ask("b"), rig.client->ask("c")};
  rig.read();
  rig.write("one\ntw");
  rig.server.reset();
  expect(run_until_idle(Loop::current(), 50),
         {"the end of the connection goes unnoticed", "The loop kept reading nothing.",
          "An empty string from try_read is the end. Throw, and when_ready calls fail."});
  expect_states(
      replies, {"one", "rejected", "rejected"}, "a request outlives its connection",
      "At an empty read, receive must throw. Then fail must reject every Deferred in waiting_.");

  step("I asked again, after that failure.");
  if_thrown("ask must not throw. If there is a failure_, reject the new Deferred with it.");
  const Replies late{rig.client->ask("d")};
  expect_states(late, {"rejected"}, "a request after a failure is not rejected at once",
                "fail must keep the error in failure_, and ask must look there first.");

  step("The server closed while no request waited, and then I asked.");
  if_thrown("ask must not throw, and a write can. Leave send to when_ready, which calls fail.");
  Rig deserted;
  deserted.server.reset();
  const Replies unsent{deserted.client->ask("a")};
  run_loop();
  expect_states(unsent, {"rejected"}, "a request that cannot be sent is not rejected", how);

  step("One request waited, and the server sent two lines.");
  if_missing("A server may send a line that nobody asked for. Throw if waiting_ is empty.");
  Rig chatty;
  Replies asked{chatty.client->ask("a")};
  chatty.read();
  chatty.write("one\nextra\n");
  asked.push_back(chatty.client->ask("b"));
  chatty.write("two\n");
  expect_states(
      asked, {"one", "rejected"}, "a line that nobody asked for is let pass",
      "After that, no reply can be matched to its request. Throw if a line finds waiting_ empty.");

  step("I destroyed a client that had a request waiting, and bytes to send.");
  if_crashed(how);
  Rig doomed;
  const Replies orphans{doomed.client->ask(std::string(1 << 20, 'x'))};
  run_loop();
  doomed.client.reset();
  expect_states(orphans, {"rejected"}, "a request outlives its client", how);
  expect(!loop_has_work(), {"a watcher outlives its client",
                            "The loop still had one, which points at nothing.", how});
  pass("a failure rejects every request, present and future");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::use_fake_clock();
  probes::connecting();
  probes::asking();
  probes::asking_much();
  probes::failing();
}
