find_file(CLCC_ONNX_PROTO onnx.proto PATH_SUFFIXES onnx REQUIRED DOC "The ONNX schema (Debian: libonnx-dev)")
find_program(CLCC_PROTOC_C protoc-c REQUIRED DOC "The protobuf-c generator (Debian: protobuf-c-compiler)")
# The static library comes first, so that clcc also runs on a machine without protobuf-c.
find_library(CLCC_PROTOBUF_C NAMES libprotobuf-c.a protobuf-c REQUIRED DOC "protobuf-c (Debian: libprotobuf-c-dev)")

configure_file(${CLCC_ONNX_PROTO} onnx.proto COPYONLY)
add_custom_command(
  OUTPUT onnx.pb-c.c onnx.pb-c.h
  COMMAND ${CLCC_PROTOC_C} --c_out=. onnx.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)
add_library(clcc_onnx_schema STATIC onnx.pb-c.c)
target_include_directories(clcc_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(clcc_onnx_schema PUBLIC ${CLCC_PROTOBUF_C})

clcc_library(frontend clcc_ir clcc_onnx_schema)
