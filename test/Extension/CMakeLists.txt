tc_add_executable(tc-range-opt RangePrimitive.cpp LINK TCCompiler)
set_target_properties(tc-range-opt PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(TCTestPrograms tc-range-opt)
