// The whole io layer, with those below it.
#pragma once

#include <fibloop/async.hpp>
#include <fibloop/io/async_socket.hpp>
#include <fibloop/io/connect.hpp>
#include <fibloop/io/datagram_socket.hpp>
#include <fibloop/io/listener.hpp>
#include <fibloop/io/stream.hpp>
