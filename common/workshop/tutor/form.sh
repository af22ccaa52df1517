# shellcheck shell=bash
# The form of a check's output, which is fibbench check's.

# row MARGIN TEXT: the text from column 24 on, wrapped to fit $COLUMNS.
row() {
  tr '\n' ' ' <<<"$2" | awk -v margin="$1" -v width="${COLUMNS:-100}" '{
    line = sprintf("%-23s", margin)
    for (word = 1; word <= NF; word++) {
      if (word > 1 && length(line $word) >= width) {
        print line
        line = sprintf("%23s", "")
      }
      line = line " " $word
    }
    print line
  }'
}

# pass PROBE WHAT_HOLDS
pass() { row "ok    $1" "$2"; }

# headline PROBE TITLE: on one line unless there is a terminal to fit, since a path may be long.
headline() { COLUMNS=${COLUMNS:-1000} row "FAIL  $1" "$2"; }

# part LABEL TEXT: nothing if there is no text.
part() { [[ -z $2 ]] || row "        $1" "$2"; }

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
