configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# What the tests need beyond the default build.
add_custom_target(TCTestPrograms)

add_subdirectory(Extension)
add_subdirectory(Tools)
add_subdirectory(Unit)

if(TC_FUZZ)
  add_subdirectory(Fuzz)
else()
  # Declared all the same, so that clang-tidy has their compile commands.
  add_subdirectory(Fuzz EXCLUDE_FROM_ALL)
endif()

add_library(TCRelabel MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/Relabel.cpp)
set_target_properties(TCRelabel PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(TCTestPrograms TCRelabel)
