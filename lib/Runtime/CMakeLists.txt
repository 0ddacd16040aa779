# Links neither LLVM nor libcuda.
add_library(TCRuntime STATIC
  Chirp.cpp
  Device.cpp
  Driver.cpp
  Graph.cpp
  HostAbi.cpp
  Module.cpp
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
