# The static library comes first, so that clcc-run can be copied to a board with nothing but a driver.
find_library(CLCC_JANSSON NAMES libjansson.a jansson DOC "Jansson (Debian: libjansson-dev)")
if(NOT CLCC_JANSSON AND CMAKE_CROSSCOMPILING)
  message(STATUS "clcc-run is left out, since Jansson for the target was not found")
  return()
endif()

find_package(Threads REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(clcc-run ${sources} ../difference.c ../find_plan.c ../json_memory.c ../json_text.c ../npy.c ../seeded.c)
target_compile_definitions(clcc-run PRIVATE CLCC_VERSION="${PROJECT_VERSION}" _FILE_OFFSET_BITS=64)
target_link_libraries(clcc-run PRIVATE clcc_runtime clcc_headers clcc_support ${CLCC_JANSSON} Threads::Threads)
