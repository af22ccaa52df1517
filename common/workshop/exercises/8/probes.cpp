// Exercise 8's Stream, tried on a pair of sockets whose writes the probes count and cut short.

#include <sys/socket.h>

#include "main.cpp"
#include "tutor/loop_probes.hpp"

namespace probes {
namespace {

using namespace tutor;

constexpr std::size_t no_limit = -1;

/// A stream, the client at its other end, and the kernel between them.
class Rig {
 public:
  Rig() : Rig(Socket::pair()) {}
  ~Rig() { fakes.send = nullptr; }

  /// Runs this in a task, and the loop for as long as it can go on.
  void run(std::function<void(Stream&)> body) {
    finished = false;
    spawn(Fiber([this, body = std::move(body)] {
      body(*stream);
      finished = true;
    }));
    settle();
  }

  void settle() {
    expect(run_until_idle(),
           {"the loop never comes to rest", "It kept polling, and got nowhere.",
            "Ask for another flush only while bytes are left, and then by watching for "
            "Direction::write. A timer would try again and again while the client does not read."});
  }

  /// All that has reached the client so far.
  const std::string& received() {
    while (const auto bytes = client ? client->try_read() : std::nullopt) {
      if (bytes->empty()) break;
      received_ += *bytes;
    }
    return received_;
  }

  /// Lets the client read until no more comes.
  const std::string& read_all() {
    for (std::size_t before = -1; before != received().size(); settle()) before = received_.size();
    return received_;
  }

  /// Leaves no room to write, until the client reads. Returns the bytes that it took.
  std::string fill_the_kernel() {
    std::string filler;
    const std::string piece(4096, '.');
    for (ssize_t count = 0;
         (count = ::send(stream->number(), piece.data(), piece.size(), MSG_DONTWAIT)) > 0;) {
      filler.append(count, '.');
    }
    return filler;
  }

  std::unique_ptr<Stream> stream;
  std::optional<Socket> client;
  std::size_t limit = no_limit;  ///< How many bytes one send may take.
  int sends = 0;
  bool finished = false;

 private:
  explicit Rig(std::pair<Socket, Socket> ends) : client(std::move(ends.second)) {
    stream = std::make_unique<Stream>(std::move(ends.first), 0s);
    fakes.send = [this](std::string_view) {
      ++sends;
      return limit;
    };
  }

  std::string received_;
};

void expect_bytes(std::string_view got, std::string_view wanted, const Diagnosis& if_missing,
                  const std::string& if_wrong) {
  if (got == wanted) return;
  const std::string seen =
      wanted.size() < 40
          ? fmt::format("The client got {:?}, and not {:?}.", got.substr(0, 60), wanted)
          : fmt::format("The client got {} bytes, of {}.", got.size(), wanted.size());
  if (wanted.starts_with(got)) fail({if_missing.title, seen, if_missing.cause});
  fail({got.size() > wanted.size() ? "bytes are sent twice" : "bytes are lost or out of order",
        seen, if_wrong});
}

const std::string erase_what_went =
    "write must add to the end of output_, and flush must erase from its front exactly what "
    "try_write took.";

void gathering() {
  probe("gather", R"(A task wrote "a", "b" and "c" in one turn. Later another wrote "d" and "e".)");
  if_stuck({"flush never returns", "It kept sending.", erase_what_went});
  Rig rig;
  std::string wanted;
  for (const std::string pieces : {"abc", "de"}) {
    rig.sends = 0;
    const auto start = Clock::now();
    rig.run([&](Stream& stream) {
      for (const char piece : pieces) stream.write({&piece, 1});
      expect(rig.sends == 0,
             {"write sends at once", "A system call was made inside it.",
              "Below the high-water mark, only add the bytes to output_, and have the loop "
              "call flush when the turn is over."});
    });
    expect(milliseconds_since(start) < 1,
           {"the flush is put off", "The loop slept before it.",
            "A timer of 0 s fires as soon as the tasks have had their turns."});
    wanted += pieces;
    expect_bytes(rig.received(), wanted,
                 {"what was written is not sent", "",
                  "Whenever write finds output_ empty, before it appends, it must set a timer of 0 "
                  "s that calls "
                  "flush. flush must send output_."},
                 erase_what_went);
    expect(
        rig.sends == 1,
        {"a turn's bytes take more than one system call", fmt::format("There were {}.", rig.sends),
         "flush should offer all of output_ to one try_write, and make no call if it is empty."});
  }
  step("A task wrote three times and called flush, and its stream was then destroyed.");
  if_dangling(
      "The loop still had a callback for the destroyed stream. cancel_flush can take back only the "
      "one timer whose id is in flush_timer_. So use `after`, and not `defer`; keep its id there; "
      "and set no second timer.");
  rig.run([&](Stream& stream) {
    for (const char* const piece : {"f", "g", "h"}) stream.write(piece);
    stream.flush();
    stream.write("i");
    stream.flush();
    expect_bytes(rig.received(), "abcdefghi",
                 {"flush does not send at once", "", "It must call try_write itself."},
                 erase_what_went);
    rig.stream.reset();
  });
  pass("a turn's writes go out in one system call");
}

void short_writes() {
  probe("flush", R"(A task wrote "hello, world" and ended. The kernel took 5 bytes at a time.)");
  const Diagnosis no_watcher{
      "the rest of a short write is not sent", "",
      "Erase only what try_write took. If bytes are left, have the loop watch the socket for "
      "Direction::write, and flush again."};
  Rig rig;
  rig.limit = 5;
  rig.run([](Stream& stream) { stream.write("hello, world"); });
  expect_bytes(rig.received(), "hello, world", no_watcher, erase_what_went);

  step("A task wrote twice while the kernel's buffer was full. Then the client read.");
  if_stuck({"flush keeps trying", "It did not return while the kernel took nothing.",
            "Try once, and leave the rest to a watcher for Direction::write."});
  rig.limit = no_limit;
  const std::string wanted = "hello, world" + rig.fill_the_kernel() + "onetwo";
  for (const char* const piece : {"one", "two"}) {
    rig.run([piece](Stream& stream) { stream.write(piece); });
    expect(rig.finished, {"write waits below the high-water mark",
                          "The task was suspended, with 3 bytes to send.",
                          "Wait only when output_ has reached high_water_mark."});
  }
  expect_bytes(rig.read_all(), wanted, no_watcher, erase_what_went);
  pass("the loop sends the rest when there is room");
}

void draining() {
  probe("drain",
        "A task wrote and called drain while the kernel's buffer was full. Then the client read.");
  const char* const how =
      "Call cancel_flush first, since a flush would take away the watcher that wakes the task. "
      "Then pass the bytes to client_.write, which waits, and leave output_ empty.";
  if_stuck({"drain keeps the thread", "It did not let the loop run.", how});
  Rig rig;
  std::string wanted = rig.fill_the_kernel() + "last";
  rig.run([](Stream& stream) {
    stream.write("last");
    stream.drain();
  });
  expect(!rig.finished, {"drain does not wait", "It returned with bytes unsent.", how});
  rig.read_all();
  expect(rig.finished,
         {"drain never returns", "The client read all that came, and the task slept on.", how});
  expect_bytes(rig.received(), wanted, {"drain does not send the buffer", "", how}, how);

  step("The task then wrote again, and called drain twice.");
  rig.run([](Stream& stream) {
    stream.write("more");
    stream.drain();
    stream.drain();
  });
  expect(rig.finished, {"drain never returns", "There was nothing left to send.", how});
  expect_bytes(rig.received(), wanted + "more", {"drain does not send the buffer", "", how}, how);
  pass("drain returns when everything has been sent");
}

void backpressure() {
  probe("high-water", "A task wrote 1 MB in pieces of 1000 bytes, and the client read none of it.");
  const char* const how = "After appending, call drain if output_ has reached high_water_mark.";
  if_thrown(how);
  Rig rig;
  const std::string filler = rig.fill_the_kernel();
  std::string written;
  rig.run([&](Stream& stream) {
    for (int index = 0; index < 1000; ++index) {
      const std::string piece = fmt::format("{:>999}\n", index);
      written += piece;
      stream.write(piece);
    }
  });
  const std::string seen = fmt::format("The task got to write {} bytes.", written.size());
  expect(written.size() <= 65'536 + 2000, {"the buffer grows past its high-water mark", seen, how});
  expect(written.size() >= 65'536 - 2000, {"write waits below the high-water mark", seen, how});

  step("The client then read everything.");
  rig.read_all();
  expect(rig.finished, {"a writer that was held up is never woken", seen, how});
  expect_bytes(rig.received(), filler + written,
               {"bytes are missing at the end", "", erase_what_went},
               "Each write must be appended exactly once, at the high-water mark too.");
  pass("a writer that is too far ahead has to wait");
}

void failing() {
  probe("failure", "The client left. A task wrote, the loop flushed, and a task wrote again.");
  const char* const how =
      "try_write throws when the client has gone. flush must catch that, since the loop may be "
      "its caller, and keep it in failure_. The next write must rethrow it.";
  if_thrown(how);
  Rig rig;
  rig.client.reset();
  rig.run([](Stream& stream) { stream.write("hello"); });
  bool thrown = false;
  rig.run([&](Stream& stream) {
    try {
      stream.write("again");
    } catch (const std::system_error&) {
      thrown = true;
    }
  });
  expect(thrown, {"the task never learns that its client has gone",
                  "The second write did not throw.", how});
  pass("a failed flush is thrown from the next write");
}

}  // namespace
}  // namespace probes

void run_probes() {
  tutor::use_fake_clock();
  probes::gathering();
  probes::short_writes();
  probes::draining();
  probes::backpressure();
  probes::failing();
}
