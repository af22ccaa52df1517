// The whole runtime: loop, async, io and work. The optional protocol layers have their own headers.
#pragma once

#include <fibloop/io.hpp>
#include <fibloop/work/child_process.hpp>
#include <fibloop/work/every_core.hpp>
#include <fibloop/work/files.hpp>
#include <fibloop/work/process_pool.hpp>
#include <fibloop/work/thread_pool.hpp>
