tc_add_library(TCChip Chip.cpp)
tc_add_library(TCTarget Ptx.cpp Ptxas.cpp LINK TCChip TCRuntime)
