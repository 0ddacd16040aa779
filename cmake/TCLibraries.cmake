# Finds MLIR, and declares the libraries and TableGen rules that build on it.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "TC needs MLIR 22, but ${MLIR_DIR} holds ${LLVM_VERSION}."
                      " Set MLIR_DIR to the lib/cmake/mlir folder of an MLIR 22.")
endif()

# What every file that includes MLIR is compiled and linked with. Generated
# headers count as system headers, like MLIR's own.
add_library(TCUpstream INTERFACE)
target_include_directories(TCUpstream INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(TCUpstream SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
target_compile_options(TCUpstream INTERFACE -fno-exceptions)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(TCUpstream INTERFACE -fno-rtti)
endif()
if(TC_STATIC)
  # Debian's imported targets all depend on the shared libLLVM, so the archives
  # are named directly. The linker takes only the members that it needs.
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
  find_library(TC_ZLIB z REQUIRED)
  find_library(TC_ZSTD NAMES zstd libzstd.so.1 REQUIRED)
  target_link_libraries(TCUpstream INTERFACE
    -Wl,--start-group ${archives} -Wl,--end-group ${TC_ZLIB} ${TC_ZSTD})
else()
  target_link_libraries(TCUpstream INTERFACE MLIR LLVM)
endif()

# One precompiled header serves all of them: it takes a file from 29 s to 1 s.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(TCPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(TCPrecompiled PRIVATE TCUpstream)
target_precompile_headers(TCPrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

add_custom_target(TCGenerated)

# tc_use_mlir(<target> PUBLIC|PRIVATE)
function(tc_use_mlir target scope)
  target_link_libraries(${target} ${scope} TCUpstream)
  target_precompile_headers(${target} REUSE_FROM TCPrecompiled)
  add_dependencies(${target} TCGenerated)
endfunction()

# tc_add_library(<name> <source>... [LINK <library>...])
function(tc_add_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  tc_use_mlir(${name} PUBLIC)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

# tc_add_executable(<name> <source>... [LINK <library>...])
function(tc_add_executable name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  # The precompiled header is built with -fPIC, where CMake would pass -fPIE.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  tc_use_mlir(${name} PRIVATE)
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
endfunction()

# tc_add_tool(<name> <main function> <source>... [LINK <library>...])
# The sources join libtc.so, and the program only calls their main function.
function(tc_add_tool name main)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  target_sources(tc PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(tc PRIVATE ${ARG_LINK})
  add_executable(${name} ${PROJECT_SOURCE_DIR}/tools/Main.cpp)
  target_compile_definitions(${name} PRIVATE TC_MAIN=${main})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE tc)
endfunction()

find_program(TC_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# tc_tablegen(<input.td> <output> <mlir-tblgen flag>...)
function(tc_tablegen input output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${path}
    COMMAND ${TC_MLIR_TBLGEN} ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} --write-if-changed
            -o ${path} -d ${path}.d
    DEPENDS ${input} DEPFILE ${path}.d COMMENT "Generating ${output}")
  string(MAKE_C_IDENTIFIER "Generate_${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(TCGenerated ${target})
endfunction()
