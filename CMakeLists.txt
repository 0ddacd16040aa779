cmake_minimum_required(VERSION 3.24)

# pip would take the compiler that built Python. The one that goes with MLIR is
# better, unless CMAKE_ARGS sets CMAKE_CXX_COMPILER.
if(SKBUILD AND NOT CMAKE_CXX_COMPILER)
  find_program(TC_CLANG clang++-22)
  if(TC_CLANG)
    set(CMAKE_CXX_COMPILER ${TC_CLANG})
  endif()
endif()
project(TC VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(TCToolchain)
include(TCLibraries)

add_subdirectory(include/tc)
add_subdirectory(lib)
add_subdirectory(tools)
include(TCInstall)
add_subdirectory(test)
include(TCReference)
