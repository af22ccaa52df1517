// All that a stage takes from common/, under the short names that the stages use.
#pragma once

#include <fibloop/os/error.hpp>
#include <fibloop/os/kernel_queues.hpp>
#include <fibloop/os/scope_exit.hpp>
#include <fibloop/os/socket.hpp>
#include <fibloop/trace/trace.hpp>
#include <service/command_line.hpp>
#include <service/listener.hpp>
#include <service/log.hpp>
#include <service/narration.hpp>
#include <service/request_parser.hpp>

namespace os = fibloop::os;
namespace trace = fibloop::trace;

using fibloop::os::Direction;
using fibloop::os::Socket;
using service::CommandLine;
using service::is_heavy;
using service::Listener;
using service::Options;
using service::Protocol;
using service::reply_to;
using service::reply_unless;
using service::report_failure;
using service::Request;
using service::RequestParser;
using service::traced_timer;
