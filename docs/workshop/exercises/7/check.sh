#!/usr/bin/env bash
# Usage: check.sh PROGRAM
# Each line that the script prints shows that one more part of the driver works.
# shellcheck source=docs/workshop/exercises/tutor.sh
source docs/workshop/exercises/tutor.sh

page=docs/workshop/7-promises.md#a-driver
run_to_end

did="I ran order(), which first yields a promise of the price of tea, 3."
case $output in
  "tea costs 3"*) pass value "a promise's value comes out of co_yield" ;;
  "tea costs"*) fail value "the script is resumed without the value" "$did" "$(printed)" \
    "next() resumes with a zero. Wait for the promise, and pass its value to send()." $page ;;
  *) fail value "the script is never resumed" "$did" "$(printed)" \
    "script->current() is the promise that it waits for. Attach a handler that sends the value in." $page ;;
esac

[[ $output == *"caught: no cake today"* ]] ||
  fail error "a rejection does not reach the script's catch" \
    "I let it yield a second promise, which is rejected, inside a try block." "$(printed)" \
    "then() skips its handler on an error: use on_settled, and throw_in the error. And after each step, drive again." $page
pass error "a promise's error is thrown from co_yield"

[[ $output == *$'today\ntotal: 7' ]] ||
  fail result "the script's result does not come out" \
    "I let it yield a third promise and return 7." "$(printed)" \
    "The handler must return the next drive(script), and a finished script gives resolved(script->result())." $page
pass result "the script's return value settles the promise"
echo
