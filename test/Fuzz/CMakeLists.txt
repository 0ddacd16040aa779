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
add_executable(tc-fuzz-ptx PtxParserFuzzer.cpp ${emulator_sources})
target_include_directories(tc-fuzz-ptx PRIVATE ${PROJECT_SOURCE_DIR}/lib/Emulator)
target_compile_definitions(tc-fuzz-ptx PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(tc-fuzz-ptx PRIVATE -gline-tables-only ${sanitize})
target_link_options(tc-fuzz-ptx PRIVATE ${sanitize})
