// The options that stage 6 adds, and that the later stages keep.
#pragma once

#include "loop.hpp"

struct Settings {
  explicit Settings(CommandLine& options) {
    options.add_seconds("--idle-timeout", idle_timeout, "Close an idle client; 0 is never");
    options.add_milliseconds("--delay-ms", delay, "Make each request wait, as for a database");
  }

  Duration idle_timeout = 0s;
  Duration delay = 0s;
};
