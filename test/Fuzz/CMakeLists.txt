set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

# Each target compiles the code under test again, with the sanitizers.
add_executable(tc-fuzz-npy NpyFuzzer.cpp
  ${PROJECT_SOURCE_DIR}/lib/Runner/Npy.cpp
  ${PROJECT_SOURCE_DIR}/lib/Runner/NumberFormat.cpp)
target_compile_options(tc-fuzz-npy PRIVATE -g ${sanitize})
target_link_options(tc-fuzz-npy PRIVATE ${sanitize})
target_link_libraries(tc-fuzz-npy PRIVATE TCUpstream)
