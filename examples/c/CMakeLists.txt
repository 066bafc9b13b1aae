# cmake -S examples/c -B build/examples -Dmanifoldc_DIR="$(python -m manifoldc --cmake-dir)"
# cmake --build build/examples
cmake_minimum_required(VERSION 3.15)
project(manifoldc_examples C)

find_package(manifoldc 0.1 CONFIG REQUIRED)

add_executable(frames frames.c)
target_link_libraries(frames PRIVATE manifoldc::static)

add_executable(model model.c)
target_link_libraries(model PRIVATE manifoldc::shared)

add_executable(droplets droplets.c)
target_link_libraries(droplets PRIVATE manifoldc::static)
