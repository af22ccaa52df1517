# Usage: awk -v name=FILE_NAME -f cut_gaps.awk GAPS SOURCE
# Prints SOURCE with the bodies replaced that GAPS lists for FILE_NAME. A gap starts with
#   @@ FILE_NAME | LINE [| LINE...]
# The last LINE opens the function; earlier ones lead to it, if it is not unique by itself.
# In a gap's body, a line with just @@ stands for the real body.

function trimmed(text) {
  gsub(/^[ \t]+|[ \t]+$/, "", text)
  return text
}

function fail(message) {
  print ARGV[1] ": in " name ", " message > "/dev/stderr"
  exit 1
}

# The number of the line that opens a gap's function.
function opening(gap,    steps, count, step, at, other) {
  count = split(anchor[gap], steps, / \| /)
  for (step = 2; step <= count; step++) {
    for (at++; at <= lines && trimmed(source[at]) != steps[step];) at++
    if (at > lines) fail("no line reads: " steps[step])
    for (other = at + 1; step == 2 && other <= lines; other++) {
      if (trimmed(source[other]) == steps[step]) fail("two lines read: " steps[step])
    }
  }
  return at
}

{ sub(/\r$/, "") }
FILENAME == ARGV[1] && /^@@ / { gap = $2 == name ? ++gaps : 0; anchor[gap] = $0; next }
FILENAME == ARGV[1] { body[gap] = body[gap] $0 "\n"; next }
{ source[++lines] = $0 }

END {
  for (gap = 1; gap <= gaps; gap++) gap_at[opening(gap)] = gap
  for (at = 1; at <= lines; at++) {
    print source[at]
    if (!(at in gap_at)) continue
    gap = gap_at[at]
    # The body ends at the brace that is indented like the opening line.
    closing = source[at]
    sub(/[^ ].*/, "}", closing)
    real = ""
    for (start = at; at < lines && index(source[at + 1], closing) != 1;) real = real source[++at] "\n"
    if (at == lines) fail("nothing closes: " source[start])
    if (split(body[gap], around, /@@\n/) == 2) body[gap] = around[1] real around[2]
    printf "%s", body[gap]
  }
}
