// The loop's events as promises. Cancelling one removes its timer, watcher or listener.
#pragma once

#include <fibloop/async/promise.hpp>

namespace fibloop {

Promise<> sleep(Delay delay);
Promise<> readable(int descriptor);
Promise<> writable(int descriptor);
Promise<> signalled(int signal);

}  // namespace fibloop
