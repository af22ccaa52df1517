#include <fibbench/load/histogram.hpp>

#include <algorithm>
#include <bit>

namespace bench {
namespace {

// A bucket is a tiny floating-point number: a time's leading bits, and how many follow them.
constexpr int leading_bits = 8;

std::size_t bucket_of(std::uint64_t nanoseconds) {
  const int dropped = 64 - std::countl_zero(nanoseconds >> leading_bits);
  return (std::size_t(dropped) << leading_bits) + (nanoseconds >> dropped);
}

std::chrono::nanoseconds start_of(std::size_t bucket) {
  return std::chrono::nanoseconds((bucket % (1 << leading_bits)) << (bucket >> leading_bits));
}

}  // namespace

Histogram::Histogram() : buckets_(bucket_of(INT64_MAX) + 1) {}

void Histogram::add(std::chrono::nanoseconds time) {
  ++buckets_[bucket_of(std::max<std::int64_t>(time.count(), 0))];
  ++count_;
  total_ += time;
}

Seconds Histogram::mean() const { return count_ == 0 ? Seconds() : total_ / count_; }

Seconds Histogram::percentile(double percent) const {
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (seen > 0 && double(seen) * 100 >= percent * double(count_)) return start_of(bucket);
  }
  return {};
}

}  // namespace bench
