file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/inspect/page.html)
set(embed ${PROJECT_SOURCE_DIR}/kernels/embed.cmake)
add_custom_command(
  OUTPUT page.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.c -DTABLE=inspect_pages -DPATTERN=${page} -P ${embed}
  DEPENDS ${embed} ${page}
  VERBATIM)
add_executable(clcc ${sources} page.c ../difference.c ../find_plan.c ../json_memory.c ../json_text.c ../npy.c ../seeded.c)
target_compile_definitions(clcc PRIVATE CLCC_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcc PRIVATE clcc_frontend clcc_codegen clcc_emit)
