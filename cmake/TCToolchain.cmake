# Compiler flags, and the tools that keep a build fast: ccache and lld.

option(TC_WERROR "Treat compiler warnings as errors" OFF)
option(TC_STATIC "Link MLIR and LLVM into libtc.so, for a release" OFF)
option(TC_FUZZ "Build the libFuzzer targets in test/Fuzz" OFF)

# Without a build type, assertions stay on and the compiler's own sources are
# lightly optimised: its run time is spent in LLVM, not in them.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()
add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)
# The kernel cache tells builds of the compiler apart by this.
add_link_options(LINKER:--build-id)
if(TC_WERROR)
  add_compile_options(-Werror)
endif()

find_program(TC_CCACHE ccache)
if(TC_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs these settings to serve files that use a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${TC_CCACHE})
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld TC_HAVE_LLD)
  if(TC_HAVE_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()
