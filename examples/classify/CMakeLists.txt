cmake_minimum_required(VERSION 4.4)
project(classify C)

find_package(clcc REQUIRED)
clcc_add_model(shapes MODEL ../../demo/shapes.onnx GPU bifrost)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE shapes)
