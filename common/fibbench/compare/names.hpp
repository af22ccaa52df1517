// How a sentence names a group of servers.
#pragma once

#include <string>
#include <vector>

namespace bench {

/// For example "stage1, stages 3 to 8 and floor", "all but stage2" or "all of them". `group` is
/// part of `all`, in the same order.
std::string name_group(const std::vector<std::string>& group, const std::vector<std::string>& all);

}  // namespace bench
