#!/usr/bin/env bash
# Usage: setup.sh GROUP...
#        setup.sh --list-missing
# Installs the packages that the named groups lack, or lists those that any group lacks. It never
# removes or replaces one.
# packages.txt lists them, a line each: GROUP PACKAGE PROBE. A probe is a header (<fmt/format.h>),
# a library (libz.so), a path pattern (/usr/lib/...) or a command.
set -euo pipefail

IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}/usr/local:/usr"

find_header() {
  local prefix file
  for prefix in "${prefixes[@]}"; do
    for file in "$prefix/include/$1" "$prefix"/include/*-linux-*/"$1"; do
      [[ -e $file ]] && echo "$file" && return
    done
  done
  return 1
}

has_library() {
  local prefix
  for prefix in "${prefixes[@]}"; do
    compgen -G "$prefix/lib*/$1" >/dev/null || compgen -G "$prefix/lib/*/$1" >/dev/null && return
  done
  return 1
}

present() {
  case $1 in
    '<'*) find_header "${1:1:-1}" >/dev/null ;;
    /*) compgen -G "$1" >/dev/null ;;
    lib*.so) has_library "$1" || has_library "${1%.so}.a" ;;
    *) PATH=$PATH:/usr/sbin command -v "$1" >/dev/null ;;
  esac
}

# Debian's Boost versions conflict with each other, so headers that are here already decide.
boost_version() {
  local header
  if header=$(find_header boost/version.hpp); then
    sed -n 's/^#define BOOST_LIB_VERSION "\([0-9]*\)_\([0-9]*\).*/\1.\2/p' "$header"
  elif apt-cache show libboost-context1.81-dev >/dev/null 2>&1; then
    echo 1.81
  fi
}

missing=()
while read -r group package probe; do
  [[ $* == --list-missing || " $* " == *" $group "* ]] || continue
  [[ " ${missing[*]} " == *" $package "* ]] || present "$probe" || missing+=("$package")
done < <(grep -v -e '^#' -e '^$' "$(dirname "$0")/packages.txt")
((${#missing[@]} > 0)) || exit 0
if [[ $* == --list-missing ]]; then
  printf '%s\n' "${missing[@]}"
  exit
fi

name_packages() { packages=("${missing[@]/BOOST/$(boost_version)}"); }
give_up() {
  echo "Install them (these are Debian's names) and run this again." >&2
  exit 1
}

name_packages
echo "Missing packages: ${packages[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"$(dirname "$0")/may_install.sh" "${as_root[@]}" apt-get || give_up

"${as_root[@]}" apt-get update -qq || echo "Some package lists are stale; trying anyway." >&2
name_packages # Fresh lists may offer another Boost.
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -qq --yes --no-remove --no-upgrade --no-install-recommends "${packages[@]}" ||
  { echo "apt-get could not install: ${packages[*]}." >&2 && give_up; }
