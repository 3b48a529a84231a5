file(GLOB templates CONFIGURE_DEPENDS *.cl)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded.c -DTABLE=kernel_templates "-DPATTERN=${CMAKE_CURRENT_SOURCE_DIR}/*.cl"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${templates}
  VERBATIM)
add_library(clcc_kernels STATIC embedded.c)
target_include_directories(clcc_kernels PUBLIC ${PROJECT_SOURCE_DIR})
