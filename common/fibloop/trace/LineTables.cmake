# Gives the including folder's programs the line tables from which the timeline tells where each
# task is. They change no instruction. Without clang's option, addr2line misnames inlined functions.
set(line_tables $<$<CONFIG:Release>:-gdwarf-4> $<$<CONFIG:Release>:-g1>
                $<$<CXX_COMPILER_ID:Clang>:-fdebug-info-for-profiling>)
add_compile_options(${line_tables})
