tc_add_library(TCDialect TC/IR/TCDialect.cpp TC/IR/TCOps.cpp LINK TCChip)
