# cmake -S examples/c -B out -DCMAKE_PREFIX_PATH=<where TC is installed>
cmake_minimum_required(VERSION 3.24)
project(TCExample C)
find_package(TC 0.1 REQUIRED)
set(CHIP sm_90a CACHE STRING "The chip to compile for ahead of time")

# Compiled now, and linked with the runtime alone.
add_executable(ahead-of-time ahead_of_time.c run.c)
tc_target_program(ahead-of-time product.mlir NAME product CHIP ${CHIP})
target_link_libraries(ahead-of-time PRIVATE TC::runtime)

# Compiled when it runs, for the device that it finds.
add_executable(just-in-time just_in_time.c run.c)
target_link_libraries(just-in-time PRIVATE TC::compiler)
