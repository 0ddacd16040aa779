tc_add_library(TCChip Chip.cpp)
