add_compile_definitions(_GNU_SOURCE)

list_folder(record_sources.h record/sources/*.c)
add_folder_library(record record)
target_link_libraries(record PUBLIC format)
# Sampling is system calls, and the rest runs once: small code is what counts.
target_compile_options(record PRIVATE $<$<CONFIG:Release>:-Os>)

# A source that needs a library, or installs files, says so in sources/NAME.cmake.
file(GLOB extras CONFIGURE_DEPENDS sources/*.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

add_executable(pmutape-record main.c)
target_compile_options(pmutape-record PRIVATE ${strict_warnings})
target_link_libraries(pmutape-record record)
target_link_options(pmutape-record PRIVATE LINKER:--gc-sections)
if(PMUTAPE_STATIC)
  include(static.cmake)
endif()

install(TARGETS pmutape-record)
install(FILES pmutape.service DESTINATION lib/systemd/system)
