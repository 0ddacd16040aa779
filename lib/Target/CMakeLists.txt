tc_add_library(TCChip Chip.cpp)
tc_add_library(TCTarget Host.cpp Ptx.cpp Ptxas.cpp LINK TCChip TCSupport)
