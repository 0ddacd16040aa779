configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# What the tests need beyond the default build.
add_custom_target(TCTestPrograms)

if(TC_FUZZ)
  add_subdirectory(Fuzz)
endif()
