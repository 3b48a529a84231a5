add_executable(import_fuzzer import_fuzzer.c mutator.c)
target_link_libraries(import_fuzzer PRIVATE clcc_frontend)
target_link_options(import_fuzzer PRIVATE -fsanitize=fuzzer)
