// Takes the input as a trace file, which must become a sound page or be refused by name, and then
// as the text of an event, which must not spoil the trace that records it.

#include <iconv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include <fibbench/timeline/page.hpp>
#include <fibbench/timeline/trace_reader.hpp>
#include <fibloop/os/error.hpp>
#include <fibloop/trace/trace_file.hpp>

#include "require.hpp"

namespace {
using namespace bench::timeline;
using namespace fibloop;

/// The path of a file in memory.
const std::string& scratch() {
  static const std::string path =
      fmt::format("/proc/self/fd/{}", os::checked(::memfd_create("trace", 0), "create a file"));
  return path;
}

auto markup_in_page_of(Recording recording) {
  recording.program = {};  // Or each input would have addr2line read whatever file it names.
  Sources sources;
  return std::ranges::count(page_showing(batch_json(recording, sources)), '<');
}

void read_as_file(const std::string& bytes) {
  std::ofstream(scratch()) << bytes;
  Recording trace;
  try {
    trace = read_trace(scratch());
  } catch (const std::runtime_error& error) {
    return require(std::string_view(error.what()).starts_with(scratch()), "errors name the file");
  }
  require(std::ranges::is_sorted(trace.publish(), {}, &Entry::microseconds), "time goes forward");
  require(std::ranges::all_of(trace.publish(), [](const Entry& entry) { return entry.lane >= 0; }),
          "a file cannot speak for a client");
  static const auto own_markup = markup_in_page_of({});
  require(markup_in_page_of(trace) == own_markup, "a trace adds no markup to the page");
}

bool is_utf8(std::string text) {
  static auto* const converter = ::iconv_open("UTF-16", "UTF-8");
  std::string wide(2 * text.size() + 2, '\0');
  char* from = text.data();
  char* to = wide.data();
  std::size_t left = text.size();
  std::size_t room = wide.size();
  return ::iconv(converter, &from, &left, &to, &room) == 0;
}

void record_as_text(const std::string& text) {
  trace::TraceFile(scratch()).record({trace::Kind::note, 1, text});
  const std::string read = read_trace(scratch()).publish().back().text;
  require(is_utf8(text) ? read == "task 1 " + text : read.find("\uFFFD") != std::string::npos,
          "a text comes back as it was, or shows where it was not UTF-8");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  read_as_file(bytes);
  record_as_text(bytes);
  return 0;
}
