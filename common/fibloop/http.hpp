// The HTTP server with all that its handlers use. The client is <fibloop/http/client.hpp>.
#pragma once

#include <fibloop/http/event_stream.hpp>
#include <fibloop/http/form.hpp>
#include <fibloop/http/router.hpp>
#include <fibloop/http/server.hpp>
#include <fibloop/http/static_files.hpp>
