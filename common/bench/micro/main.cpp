// `make microbench`: the runtime's primitives beside other libraries', each on one thread.

#include <bench/micro/loads.hpp>

int main(int argc, char** argv) {
  using namespace bench::micro;
  return bench::run_benchmarks(
      {argv + 1, argv + argc},
      {{"Timers: replace the oldest of 1,000, with after",
        [] { return rearm_timers(1000, Timers::oldest_first, Arming::after); }},
       {"Timers: replace any of a million, with at",
        [] { return rearm_timers(1'000'000, Timers::at_random, Arming::at); }},
       {"Fibers: a yield, among 100", yield_among_fibers},
       {"Fibers: a whole life, among 10,000", turn_fibers_over},
       {"Channel: an item, with room for one", pass_through_a_channel},
       {"Mutex: lock, yield and unlock", take_a_mutex},
       {"Promises: a step in a chain of 1,000", chain_promises},
       {"Sockets: a line of 100 bytes, in a coroutine", read_lines},
       {"Sockets: a round trip of 64 bytes", make_round_trips},
       {"Files: read 64 KiB", read_a_file},
       {"Files: write 64 KiB", write_a_file},
       {"Files: open, append 128 bytes and close", append_to_a_file}});
}
