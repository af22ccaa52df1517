// The loop's events as promises. Cancelling one removes its timer, watcher or listener.
#pragma once

#include <fibloop/async/promise.hpp>

namespace fibloop {

Promise<> sleep(Delay delay);
/// Say `sleep(1s)`: a bare number would call the C library's sleep, which blocks the loop.
void sleep(std::integral auto) = delete;

Promise<> readable(int descriptor);
Promise<> writable(int descriptor);
Promise<> signalled(int signal);

}  // namespace fibloop
