// Which probes there are, and what each stage may fail.

#include <fmt/format.h>

#include <fibbench/check/probes.hpp>
#include <fibbench/load/units.hpp>

namespace bench::check {

const std::vector<Probe>& all_probes() {
  const auto delay_of = [](auto time) { return fmt::format("--delay-ms {}", time / 1ms); };
  const std::string idle_option = fmt::format("--idle-timeout {}", idle_limit / Seconds(1));
  const std::string deadline_option = fmt::format("--deadline-ms {}", request_deadline / 1ms);
  const std::string short_grace = fmt::format("--grace {}", grace_period / Seconds(1));
  const std::string long_grace = "--grace 60";
  static const std::vector<Probe> probes{
      {.name = "one-request", .run = one_request, .opens = true},
      {.name = "split-request", .run = split_request, .opens = true},
      {.name = "batch", .run = batch, .opens = true},
      {.name = "bad-input", .run = bad_input, .opens = true},
      {.name = "half-close", .run = half_close, .opens = true},
      {.name = "limits", .run = limits, .first_stage = 1, .opens = true},
      {.name = "second-client",
       .run = second_client,
       .opens = true,
       .wall = {1, 2, &causes::one_at_a_time,
                "A blocked read holds the only thread. Stage 2 takes turns."}},
      {.name = "reset", .run = reset},
      {.name = "backlog", .run = backlog, .first_stage = 1},
      {.name = "idle-cpu",
       .run = idle_cpu,
       .wall = {2, 3, &causes::busy_polling, "It can only keep trying. Stage 3 sleeps in select."}},
      {.name = "slow-reader", .run = slow_reader},
      {.name = "flood", .run = flood},
      {.name = "no-descriptors", .run = no_descriptors, .first_stage = 3},
      {.name = "many-connections",
       .run = many_connections,
       .wall = {3, 5, &causes::connection_limit,
                "select stops at descriptor 1024. Stage 5 has epoll."}},
      {.name = "few-writes",
       .run = few_writes,
       .first_stage = 7,
       .wall = {7, 8, &causes::write_per_reply,
                "Each reply is a system call. Stage 8 gathers them."}},
      {.name = "prompt-writes", .run = prompt_writes, .first_stage = 8},
      {.name = "bounded-memory", .run = bounded_memory, .first_stage = 8},
      {.name = "heavy-neighbour",
       .run = heavy_neighbour,
       .wall = {2, 9, &causes::computes_on_loop, "There is one thread. Stage 9 has workers."}},
      {.name = "idle-timeout", .run = idle_timeout, .first_stage = 6, .options = idle_option},
      {.name = "delay", .run = delay, .first_stage = 6, .options = delay_of(request_delay)},
      {.name = "busy-not-idle",
       .run = busy_not_idle,
       .first_stage = 6,
       .options = idle_option + " --delay-ms 600"},
      {.name = "leaver", .run = leaver, .first_stage = 6, .options = delay_of(long_delay)},
      {.name = "overlap",
       .run = overlap,
       .first_stage = 6,
       .options = delay_of(request_delay),
       .wall = {6, 7, &causes::serial_delays,
                "They wait one after another. Stage 7 overlaps them."}},
      {.name = "job-order", .run = job_order, .first_stage = 9},
      {.name = "graceful-stop",
       .run = graceful_stop,
       .first_stage = 9,
       .options = delay_of(stop_delay)},
      {.name = "stop-in-mid-job", .run = stop_in_mid_job, .first_stage = 9, .options = long_grace},
      {.name = "stop-late-reader",
       .run = stop_late_reader,
       .first_stage = 9,
       .options = long_grace},
      {.name = "grace", .run = grace, .first_stage = 9, .options = short_grace},
      {.name = "abandoned-job",
       .run = abandoned_job,
       .first_stage = 9,
       .wall = {9, 10, &causes::computes_for_nobody,
                "Work that has begun cannot be stopped. Stage 10 cancels it."}},
      {.name = "deadline", .run = deadline, .first_stage = 10, .options = deadline_option},
      {.name = "clean-return", .run = clean_return, .first_stage = 10, .options = short_grace},
  };
  return probes;
}

}  // namespace bench::check
