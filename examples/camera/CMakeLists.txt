cmake_minimum_required(VERSION 4.4)
project(camera C)

find_package(clcc REQUIRED)
find_package(OpenCL REQUIRED)
clcc_add_model(shapes MODEL ../../demo/shapes.onnx GPU bifrost IMAGE_INPUT image=scale=1/255)

add_executable(camera camera.c)
target_link_libraries(camera PRIVATE shapes OpenCL::OpenCL)
