file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(clcc ${sources} ../difference.c ../find_plan.c ../json_memory.c ../json_text.c ../npy.c ../seeded.c)
target_compile_definitions(clcc PRIVATE CLCC_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcc PRIVATE clcc_frontend clcc_codegen clcc_emit)
