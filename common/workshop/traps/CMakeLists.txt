# Each program shows one trap, or with --fixed its cure. See docs/workshop/traps.md.
foreach(trap dangling_reference stack_overflow sigpipe short_write)
  add_executable(trap_${trap} EXCLUDE_FROM_ALL ${trap}.cpp)
  target_link_libraries(trap_${trap} PRIVATE fibloop_base)
  # Unoptimised, so that undefined behaviour shows the same symptom for everyone.
  target_compile_options(trap_${trap} PRIVATE -O0)
endforeach()
