// Turns a recording into one HTML file that needs no network. The files in page/ are its source.
#pragma once

#include <string>

#include <fibbench/timeline/recording.hpp>
#include <fibbench/timeline/sources.hpp>

namespace bench::timeline {

/// The entries from `first` on, with the source that they point to: a `Batch` of model.js, as JSON.
std::string batch_json(Recording& recording, Sources& sources, std::size_t first = 0);

/// The page that shows a JSON list of batches. Given "null" it is the live page, which asks its
/// server for them.
std::string page_showing(std::string_view batches);

}  // namespace bench::timeline
