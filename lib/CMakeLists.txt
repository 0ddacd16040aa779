# One folder for each library.
add_subdirectory(CAPI)
add_subdirectory(Compiler)
add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Emulator)
add_subdirectory(Runner)
add_subdirectory(Runtime)
add_subdirectory(Target)
