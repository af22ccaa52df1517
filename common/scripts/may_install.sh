#!/usr/bin/env bash
# Usage: may_install.sh [sudo] INSTALLER
# Succeeds if the caller may run the installer, and else says why not. Whatever fetches packages
# names them and then calls this, so all obey NO_INSTALL=1, and all ask if on a terminal.
set -euo pipefail

refuse() {
  echo "$1" >&2
  exit 1
}

[[ ${NO_INSTALL:-0} == 0 ]] || refuse "NO_INSTALL is set."
for program; do
  command -v "$program" >/dev/null || refuse "This system has no $program."
done
if [[ -t 0 ]]; then
  read -rp "Install them with $*? [Y/n] " answer
  [[ ${answer:-y} == [Yy]* ]] || refuse "Nothing was installed."
fi
