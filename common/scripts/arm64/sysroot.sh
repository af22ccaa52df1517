#!/usr/bin/env bash
# Usage: sysroot.sh FOLDER
# Unpacks Debian's arm64 headers and libraries into the folder, unless they are there already.
# apt-get keeps its lists there too, so this needs no root and changes nothing else.
set -euo pipefail

root=$(realpath --canonicalize-missing "$1")
packages=(libstdc++-12-dev libboost-context1.81-dev libfmt-dev libcli11-dev nlohmann-json3-dev
  libgmock-dev librapidcheck-dev libuv1-dev libc-ares-dev libssl-dev libcurl4-openssl-dev
  libidn2-dev zlib1g-dev libpq-dev libmariadb-dev libhiredis-dev)
unpacked=$root/unpacked.txt

[[ -f $unpacked && $(<"$unpacked") == "${packages[*]}" ]] && exit
echo "Missing packages for arm64, in $1: ${packages[*]}" >&2
"$(dirname "$0")/../may_install.sh" apt-get

apt=$root/apt
mkdir -p "$apt/lists/partial" "$apt/archives/partial"
# Of the machine's settings, its hooks must not run: they would act on its own packages.
cat >"$apt/apt.conf" <<END
APT::Architecture "arm64";
#clear APT::Architectures;
#clear APT::Update;
APT::Sandbox::User "$(id -un)";
Dir::State "$apt";
Dir::State::status "/dev/null";
Dir::Cache "$apt";
END
apt-get -c "$apt/apt.conf" update -qq || echo "Some package lists are missing; trying anyway." >&2
apt-get -c "$apt/apt.conf" install -qq --yes --download-only --no-install-recommends "${packages[@]}"
for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
rm -r "$apt"

# A link to /lib/... means the sysroot's /lib.
find "$root" -type l -lname '/*' -print0 | while read -rd '' link; do
  ln --symbolic --force --no-dereference "$root$(readlink "$link")" "$link"
done
echo "${packages[*]}" >"$unpacked"
