# A cross build adds this folder alone, from an installed copy, so it relies on nothing above it.
enable_language(C)
option(CLCC_LINK_OPENCL "Link the runtime to libOpenCL, instead of opening it at run time" OFF)

# Both are plain headers that suit any target, so a cross build may take the host's. They are copied, so that the
# rest of the host's include folder stays out of reach.
find_path(CLCC_OPENCL_HEADERS CL/cl.h REQUIRED CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/include
  DOC "Khronos's OpenCL headers (Debian: opencl-c-headers)")
find_file(CLCC_XXHASH_HEADER xxhash.h REQUIRED CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/include
  DOC "xxHash's header (Debian: libxxhash-dev)")
file(COPY ${CLCC_OPENCL_HEADERS}/CL ${CLCC_XXHASH_HEADER} DESTINATION headers)
add_library(clcc_headers INTERFACE)
target_include_directories(clcc_headers SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/headers)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(clcc_runtime STATIC ${sources})
add_library(clcc::runtime ALIAS clcc_runtime)
set_target_properties(clcc_runtime PROPERTIES
  OUTPUT_NAME clcc EXPORT_NAME runtime C_STANDARD 11 POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(clcc_runtime PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_include_directories(clcc_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(clcc_runtime SYSTEM PRIVATE $<TARGET_PROPERTY:clcc_headers,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(clcc_runtime PRIVATE -pthread)
if(CLCC_LINK_OPENCL)
  target_compile_definitions(clcc_runtime PRIVATE CLCC_LINK_OPENCL)
  target_link_libraries(clcc_runtime PRIVATE OpenCL)
else()
  target_link_libraries(clcc_runtime PRIVATE ${CMAKE_DL_LIBS})
endif()
