# Gives the including folder's programs the line tables from which the timeline tells where each
# task is. They change no instruction.
add_compile_options("$<$<CONFIG:Release>:-gdwarf-4;-g1>")
# Without this, addr2line misnames inlined functions.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fdebug-info-for-profiling>)
