# The part of the C interface that compiles.
add_library(TCCAPI OBJECT Chip.cpp Explain.cpp Function.cpp Profile.cpp Tuning.cpp)
tc_use_mlir(TCCAPI PRIVATE)
target_link_libraries(TCCAPI PUBLIC TCProfile TCTuning)

# libtc.so: that, and the tools that tc_add_tool puts beside it.
add_library(tc SHARED)
tc_use_mlir(tc PRIVATE)
# CMake's definition of tc_EXPORTS would not match the precompiled header.
set_target_properties(tc PROPERTIES DEFINE_SYMBOL "")
target_link_libraries(tc PRIVATE TCCAPI)
target_link_options(tc PRIVATE LINKER:--no-undefined)
if(TC_STATIC)
  target_sources(tc PRIVATE OldGlibc.cpp)
  # With nothing else exported, the linker can drop most of LLVM.
  target_link_options(tc PRIVATE LINKER:--gc-sections LINKER:--strip-all
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
endif()
