# shellcheck shell=bash
# The form of a check's output, which is fibbench check's.

# pass PROBE WHAT_HOLDS
pass() { printf 'ok    %-17s %s\n' "$1" "$2"; }

# headline PROBE TITLE
headline() { printf 'FAIL  %-17s %s\n' "$1" "$2"; }

# part LABEL TEXT: nothing if there is no text.
part() {
  [[ -z $2 ]] || tr '\n' ' ' <<<"$2" | fold -s -w 76 |
    awk -v label="$1" '{ sub(/ +$/, ""); printf "%8s%-16s%s\n", "", NR == 1 ? label : "", $0 }'
}

# diagnosis PROBE TITLE WHAT_I_DID WHAT_HAPPENED LIKELY_CAUSE PAGE: prints it, and fails.
diagnosis() {
  headline "$1" "$2"
  part "what I did" "$3"
  part "what happened" "$4"
  part "likely cause" "$5"
  part read "$6"
  echo
  return 1
}
