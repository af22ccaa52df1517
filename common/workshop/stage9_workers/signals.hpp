// A signal as an event like any other: a descriptor that becomes readable.
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "promise.hpp"

/// Resolves when the signal comes. Call it before any thread starts, so that all of them block it.
inline Promise<> signalled(int signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);  // It now stays pending, and interrupts nobody.
  const int pending = os::checked(signalfd(-1, &signals, SFD_CLOEXEC), "create a signalfd");
  const Deferred<> deferred;
  Loop::current().watch(pending, Direction::read, [deferred] { deferred.resolve(); });
  return deferred.promise();  // The descriptor stays open and the signal blocked until we exit.
}
