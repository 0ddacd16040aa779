set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

# Each target compiles the code under test again, with the sanitizers.
add_executable(tc-fuzz-npy NpyFuzzer.cpp
  ${PROJECT_SOURCE_DIR}/lib/Runner/Npy.cpp
  ${PROJECT_SOURCE_DIR}/lib/Runner/NumberFormat.cpp)
target_compile_options(tc-fuzz-npy PRIVATE -g ${sanitize})
target_link_options(tc-fuzz-npy PRIVATE ${sanitize})
target_link_libraries(tc-fuzz-npy PRIVATE TCUpstream)

get_target_property(emulator_sources TCEmulatorCore SOURCES)
list(TRANSFORM emulator_sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Emulator/)
add_library(TCEmulatorSanitized OBJECT ${emulator_sources})
target_include_directories(TCEmulatorSanitized PUBLIC ${PROJECT_SOURCE_DIR}/lib/Emulator)
target_compile_definitions(TCEmulatorSanitized PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(TCEmulatorSanitized PUBLIC -gline-tables-only ${sanitize})
# clang-tidy reads a file once for each of its compile commands.
set_target_properties(TCEmulatorSanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(tc-fuzz-ptx PtxParserFuzzer.cpp)
target_link_libraries(tc-fuzz-ptx PRIVATE TCEmulatorSanitized)
target_link_options(tc-fuzz-ptx PRIVATE ${sanitize})
