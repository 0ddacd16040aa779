configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# What the tests need beyond the default build.
add_custom_target(TCTestPrograms)

add_subdirectory(Tools)
add_subdirectory(Unit)

if(TC_FUZZ)
  add_subdirectory(Fuzz)
else()
  # Declared all the same, so that clang-tidy has their compile commands.
  add_subdirectory(Fuzz EXCLUDE_FROM_ALL)
endif()
