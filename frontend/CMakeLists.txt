find_file(CLCC_ONNX_PROTO onnx.proto PATH_SUFFIXES onnx REQUIRED DOC "The ONNX schema (Debian: libonnx-dev)")
find_program(CLCC_PROTOC_C protoc-c REQUIRED DOC "The protobuf-c generator (Debian: protobuf-c-compiler)")
# The static library comes first, so that clcc also runs on a machine without protobuf-c.
find_library(CLCC_PROTOBUF_C NAMES libprotobuf-c.a protobuf-c REQUIRED DOC "protobuf-c (Debian: libprotobuf-c-dev)")

# Distributions ship a schema that is older than today's models. These later fields change what a model means, so they
# are added where it lacks them. model_file.c deals with every other field that the schema does not know.
file(READ ${CLCC_ONNX_PROTO} schema)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CLCC_ONNX_PROTO})
macro(add_missing_field message field)
  if(NOT schema MATCHES "${field};")
    string(REPLACE "message ${message} {" "message ${message} {\n  ${field};" schema "${schema}")
  endif()
endmacro()
add_missing_field(NodeProto "optional string overload = 8")
add_missing_field(FunctionProto "optional string overload = 13")
add_missing_field(FunctionProto "repeated AttributeProto attribute_proto = 11")
file(GENERATE OUTPUT onnx.proto CONTENT "${schema}")
add_custom_command(
  OUTPUT onnx.pb-c.c onnx.pb-c.h
  COMMAND ${CLCC_PROTOC_C} --c_out=. onnx.proto
  DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)
add_library(clcc_onnx_schema STATIC onnx.pb-c.c)
target_include_directories(clcc_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(clcc_onnx_schema PUBLIC ${CLCC_PROTOBUF_C})

clcc_library(frontend clcc_ir clcc_onnx_schema)
