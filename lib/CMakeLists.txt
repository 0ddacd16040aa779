# One folder for each library.
add_subdirectory(Compiler)
add_subdirectory(Dialect)
add_subdirectory(Target)
add_subdirectory(Runtime)
