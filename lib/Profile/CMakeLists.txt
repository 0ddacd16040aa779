# Lower bounds on a launch's time, from the emulator's counts.
tc_add_library(TCProfile
  Bounds.cpp
  Counts.cpp
  Listing.cpp
  Print.cpp
  Sass.cpp
  SassVisits.cpp
  LINK TCCompiler)
