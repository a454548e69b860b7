# Links the recorder statically, and small.
target_link_options(pmutape-record PRIVATE -static $<$<CONFIG:Release>:-s>)

# zstd reaches its match finders through one table, so all of them would be linked: a sixth of the
# program. The writer asks for ZSTD_fast alone, so references to the others can lead to abort.
execute_process(COMMAND ${CMAKE_NM} --print-file-name --defined-only --extern-only ${ZSTD_LIBRARY}
                OUTPUT_VARIABLE symbols ERROR_QUIET)
string(REGEX MATCHALL "zstd_(lazy|opt|double_fast)[.a-z]*:[0-9a-f]+ T [A-Za-z0-9_]+" unused "${symbols}")
list(TRANSFORM unused REPLACE "^.* " "")
foreach(symbol ${unused})
  target_link_options(pmutape-record PRIVATE LINKER:--wrap=${symbol},--defsym=__wrap_${symbol}=abort)
endforeach()
