# Each program shows one trap, or with --fixed its cure. See ../traps.md.
foreach(trap dangling_reference stack_overflow sigpipe short_write)
  add_executable(trap_${trap} EXCLUDE_FROM_ALL ${trap}.cpp)
  target_link_libraries(trap_${trap} PRIVATE fibloop_base)
  # Unoptimised, so that undefined behaviour shows the same symptom for everyone.
  target_compile_options(trap_${trap} PRIVATE -O0)
endforeach()

# Chapter 0 has its reader compile this by hand. The target is for the warnings and the linter.
add_executable(raw_server EXCLUDE_FROM_ALL ../raw_server.cpp)
