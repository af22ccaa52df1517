#!/usr/bin/env bash
# Usage: emulate.sh COMMAND...
# Runs the command where arm64 programs start through qemu-user. Tests start other programs, so the
# kernel itself has to know how. It is told only inside a namespace, which ends with the command.
set -euo pipefail

formats=/proc/sys/fs/binfmt_misc
if grep -qsx enabled $formats/qemu-aarch64; then exec "$@"; fi

if ! unshare --map-root-user --mount mount -t binfmt_misc none $formats; then
  echo "That needs Linux 6.7 and user namespaces. Without them, install qemu-user-binfmt." >&2
  exit 1
fi

# An ELF header, of which the mask keeps the class, the byte order and the machine: 0xb7 is arm64.
header='\x7fELF\x02\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff'
rule=":qemu-aarch64:M::$header:$mask:$(command -v qemu-aarch64):"

# The command does not stay that namespace's root, whom the databases would refuse to serve.
# shellcheck disable=SC2016
exec unshare --map-root-user --mount bash -ec '
  mount -t binfmt_misc none "$1"
  printf %s "$2" >"$1/register"
  exec unshare --map-user=nobody --map-group=nogroup "${@:3}"' - $formats "$rule" "$@"
