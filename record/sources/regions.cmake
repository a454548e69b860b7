# libpmutape goes into users' programs, so it is no part of the recorder and takes no sanitizer.
get_target_property(sources record SOURCES)
list(FILTER sources EXCLUDE REGEX /record/regions/library/)
set_target_properties(record PROPERTIES SOURCES "${sources}")

file(GLOB sources CONFIGURE_DEPENDS regions/library/*.c)
add_library(pmutape SHARED ${sources})
add_library(pmutape-static STATIC ${sources})
set_target_properties(pmutape pmutape-static PROPERTIES
  OUTPUT_NAME pmutape
  PUBLIC_HEADER regions/pmutape.h
  COMPILE_OPTIONS "${strict_warnings}"
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON
  INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR}/regions
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Threads hold counters until they exit, so the library stays once loaded.
set_target_properties(pmutape PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                      LINK_OPTIONS "-pthread;LINKER:-z,nodelete")

# Paths are relative to the file, so that an installed tree can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(regions/pmutape.pc.in pmutape.pc @ONLY)
install(TARGETS pmutape pmutape-static LIBRARY COMPONENT regions ARCHIVE COMPONENT regions
        PUBLIC_HEADER COMPONENT regions)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pmutape.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT regions)
