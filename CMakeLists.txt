cmake_minimum_required(VERSION 3.20)
project(clcc VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra)

# Each folder of the compiler is one library, so that the link lines show which way the includes point.
function(clcc_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
  add_library(clcc_${folder} STATIC ${sources})
  target_include_directories(clcc_${folder} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(clcc_${folder} PUBLIC ${ARGN})
endfunction()

clcc_library(support m)
clcc_library(ir clcc_support)
add_subdirectory(frontend)
