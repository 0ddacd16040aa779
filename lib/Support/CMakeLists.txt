# What the compiler needs of the operating system, without harm to its host.
tc_add_library(TCSupport
  DraftFile.cpp
  Isolation.cpp
  OutputFiles.cpp
  Subprocess.cpp
  LINK TCRuntime)
