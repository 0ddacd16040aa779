# Links neither LLVM nor libcuda.
add_library(TCRuntime STATIC
  Assertions.cpp
  Chirp.cpp
  Device.cpp
  Driver.cpp
  Function.cpp
  Graph.cpp
  Handles.cpp
  HostAbi.cpp
  Module.cpp
  Process.cpp
  Tables.cpp)
target_include_directories(TCRuntime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_options(TCRuntime PRIVATE -fno-exceptions)
target_link_libraries(TCRuntime PRIVATE ${CMAKE_DL_LIBS})

find_path(TC_CUDA_INCLUDE_DIR cuda.h
  HINTS ${PROJECT_SOURCE_DIR}/.venv/cuda ENV CUDA_HOME
  PATHS /usr/local/cuda PATH_SUFFIXES include)
if(TC_CUDA_INCLUDE_DIR)
  target_sources(TCRuntime PRIVATE CudaApiCheck.cpp)
  target_include_directories(TCRuntime SYSTEM PRIVATE ${TC_CUDA_INCLUDE_DIR})
else()
  message(STATUS "No cuda.h: the driver table is not checked against it")
endif()

# All that a program needs to run the objects of `tc-compile --emit=object`.
add_library(tc_runtime SHARED $<TARGET_OBJECTS:TCRuntime>)
target_link_libraries(tc_runtime PRIVATE ${CMAKE_DL_LIBS})
set(exports ${PROJECT_SOURCE_DIR}/lib/CAPI/Exports.map)
target_link_options(tc_runtime PRIVATE LINKER:--version-script=${exports} LINKER:-z,defs)
