// For doctor.sh: succeeds if fmt is recent enough, and links.

#include <fmt/format.h>

static_assert(FMT_VERSION >= 90000, "fmt is older than 9");

int main() { return fmt::format("{}", 55) == "55" ? 0 : 1; }
