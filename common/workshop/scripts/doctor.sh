#!/usr/bin/env bash
# Usage: doctor.sh [PORT]
# Tries each thing that the workshop needs, and gives the remedy for each that fails. It installs
# and changes nothing. It tries the compiler that make would choose, and obeys CMAKE_PREFIX_PATH.
set -uo pipefail

scripts=$(dirname "$0")/../../scripts
probes=$(dirname "$0")/doctor
needs=$(dirname "$0")/needs.txt
port=${1:-12021}
if [[ ! $port =~ ^[0-9]{1,5}$ ]] || ((10#$port > 65535)); then
  echo "doctor: '$port' is not a port; give a number up to 65535" >&2
  exit 2
fi
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
failures=0
ulimit -c 0 # A probe may crash.
CXX=${CXX:-$("$scripts/compiler.sh" || echo c++)}

# try WHAT REMEDY COMMAND...: reports on the command, quoting its first error if it fails.
try() {
  local output
  if output=$("${@:3}" 2>&1); then
    echo "ok      $1"
    return
  fi
  echo "FAILED  $1"
  echo "        cause: $(grep -m1 -E 'error|cannot' <<<"$output" || head -n1 <<<"$output")"
  echo "        remedy: $2"
  failures=$((failures + 1))
  return 1
}

# try_extra WHAT REMEDY COMMAND...: reports on what the chapters can do without. A pipeline runs in
# a subshell, so the failure is not counted.
try_extra() { try "$@" | sed '1s/^FAILED /lacking/'; }

# probe SOURCE LINK_OPTION...: builds a program and runs it.
probe() {
  local compiler prefix prefixes options=()
  read -ra compiler <<<"$CXX"
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    options+=(-isystem "$prefix/include" -L "$prefix/lib" "-Wl,-rpath,$prefix/lib")
  done
  "${compiler[@]}" -std=c++20 "${options[@]}" "$1" -o "$scratch/probe" "${@:2}" &&
    timeout --verbose 10 "$scratch/probe"
}

is_linux() {
  echo "this is $(uname)"
  [[ $(uname) == Linux ]]
}

has_recent_cmake() {
  cmake --version &&
    printf '%s\n' "cmake version 3.22" "$(cmake --version | head -n1)" | sort --version-sort -C
}

# The servers raise their soft limit themselves, so the hard one counts.
has_descriptors() {
  local limit
  limit=$(ulimit -Hn)
  echo "the hard limit is $limit"
  [[ $limit == unlimited ]] || ((limit >= 4096))
}

try "the system is Linux" "use WSL2, or open this folder in its dev container" is_linux || exit 1

install="run 'make offline' while you have a network, which offers to install them"
while read -r kind groups purpose; do
  check=("the packages for $purpose are installed" "$install"
    env NO_INSTALL=1 "$scripts/setup.sh" "${groups//,/ }")
  if [[ $kind == needed ]]; then try "${check[@]}"; else try_extra "${check[@]}"; fi
done < <(grep -v '^#' "$needs")
try_extra "npm's packages for the slides and the book are installed" "$install" \
  env NO_INSTALL=1 "$scripts/javascript/install.sh"

if command -v strace >/dev/null; then
  try "strace may watch a program" \
    "allow ptrace: kernel.yama.ptrace_scope at most 1; for Docker, --cap-add SYS_PTRACE" \
    strace -o /dev/null true
fi
try "CMake is 3.22 or later" "install a newer one, from your system or cmake.org" has_recent_cmake

if try "$CXX gets C++20 coroutines right" \
  "unset CXX and run 'make', which finds a compiler that does, or offers to install clang-19" \
  probe "$scripts/compiler_probe.cpp"; then
  try "Boost.Context links and switches stacks" \
    "install libboost-context-dev, 1.74 or later; if it is not in /usr, set CMAKE_PREFIX_PATH" \
    probe "$probes/fiber.cpp" -lboost_context
  try "fmt is 9 or later, and links" \
    "install a newer libfmt-dev, as in Debian 12 or Ubuntu 24.04, or use the dev container" \
    probe "$probes/format.cpp" -lfmt
  try "the sanitizers, which check the exercises, link and start" \
    "install the compiler's own: libclang-rt-19-dev for clang 19, or libasan and libubsan for g++" \
    probe "$probes/sanitizers.cpp" -fsanitize=address,undefined
  try "a program can listen on 127.0.0.1 and connect there" \
    "bring loopback up ('sudo ip link set lo up'), and allow it in your firewall" \
    probe "$probes/loopback.cpp" &&
    try "port $port is free" \
      "stop what uses it ('ss -ltnp' names it), or give the servers another: ARGS='--port 0'" \
      "$scratch/probe" "$port"
else
  echo "skipped Boost.Context, fmt, the sanitizers and loopback, which need the compiler"
fi

try "a process may open 4096 descriptors" \
  "run 'sudo prlimit --nofile=65536 --pid \$\$' in your shell; for Docker, --ulimit nofile=65536" \
  has_descriptors

if ((failures > 0)); then
  echo "$failures to fix. Then run 'make doctor' again."
  exit 1
fi
echo "This machine is ready for the workshop."
