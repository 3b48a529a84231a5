file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(clcc ${sources} ../npy.c)
target_compile_definitions(clcc PRIVATE CLCC_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcc PRIVATE clcc_frontend $<TARGET_NAME_IF_EXISTS:clcc_codegen> clcc_emit)
# Until the back end exists.
target_link_options(clcc PRIVATE -no-pie LINKER:--unresolved-symbols=ignore-in-object-files)
