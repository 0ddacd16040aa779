# libtc_emulator.so: the CUDA driver API, executing PTX on the CPU. It uses
# neither LLVM nor any other part of the project.

# Everything below the driver API. The fuzzer compiles these again.
add_library(TCEmulatorCore OBJECT
  Instructions/AsyncCopy.cpp
  Instructions/Atomic.cpp
  Instructions/Barrier.cpp
  Instructions/Bits.cpp
  Instructions/BulkCopy.cpp
  Instructions/Control.cpp
  Instructions/Convert.cpp
  Instructions/Float.cpp
  Instructions/FloatMode.cpp
  Instructions/Instructions.cpp
  Instructions/Integer.cpp
  Instructions/MBarrier.cpp
  Instructions/MatrixMove.cpp
  Instructions/Memory.cpp
  Instructions/Mma.cpp
  Instructions/Move.cpp
  Instructions/TensorCore.cpp
  Instructions/WarpWide.cpp
  Instructions/Wgmma.cpp
  Machine/Addressing.cpp
  Machine/Block.cpp
  Machine/BulkStoreLog.cpp
  Machine/Cluster.cpp
  Machine/Counters.cpp
  Machine/Definedness.cpp
  Machine/Device.cpp
  Machine/Footprint.cpp
  Machine/GlobalMemory.cpp
  Machine/Interpreter.cpp
  Machine/Launch.cpp
  Machine/MBarrier.cpp
  Machine/RaceDetector.cpp
  Machine/SpecialRegisters.cpp
  Machine/TensorMap.cpp
  Machine/Touched.cpp
  Machine/Warp.cpp
  Machine/WgmmaRegisters.cpp
  Profile/LoopCache.cpp
  Profile/Loops.cpp
  Profile/Profile.cpp
  Profile/Slice.cpp
  Ptx/Decoder.cpp
  Ptx/KernelBuilder.cpp
  Ptx/Lexer.cpp
  Ptx/Parser.cpp
  Support/Error.cpp
  Support/Float.cpp
)
target_include_directories(TCEmulatorCore PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Optimised in every build type: the tests spend most of their time here.
target_compile_options(TCEmulatorCore PUBLIC -O2 -fvisibility=hidden)
find_package(Threads REQUIRED)
target_link_libraries(TCEmulatorCore PUBLIC Threads::Threads)

add_library(tc_emulator SHARED
  Driver/Context.cpp
  Driver/Device.cpp
  Driver/Execution.cpp
  Driver/Memory.cpp
  Driver/Module.cpp
  Driver/Ordering.cpp
  Driver/Pending.cpp
  Driver/Streams.cpp
  Driver/TensorMaps.cpp
)
target_link_libraries(tc_emulator PRIVATE TCEmulatorCore)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
# -Bsymbolic keeps its own calls inside it when a real driver is loaded too.
target_link_options(tc_emulator PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,defs)
set_target_properties(tc_emulator PROPERTIES LINK_DEPENDS ${exports})
