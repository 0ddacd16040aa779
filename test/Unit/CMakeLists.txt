find_package(GTest)
if(NOT GTest_FOUND)
  message(STATUS "No GoogleTest: the unit tests are left out")
  return()
endif()

tc_add_executable(tc-unit-tests
  CacheTest.cpp
  CheckTest.cpp
  CompareTest.cpp
  FftPlanTest.cpp
  LayoutTest.cpp
  NumberFormatTest.cpp
  ReferenceComplexTest.cpp
  ReferenceControlFlowTest.cpp
  ReferenceFftTest.cpp
  ReferenceMatmulTest.cpp
  ReferenceOpsTest.cpp
  ReferenceStructuredTest.cpp
  RuntimeTest.cpp
  ScheduleTest.cpp
  VariantsTest.cpp
  LINK TCCpuReference TileUtils GTest::gtest_main)
set_source_files_properties(CheckTest.cpp PROPERTIES
  COMPILE_DEFINITIONS TC_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
set_target_properties(tc-unit-tests PROPERTIES EXCLUDE_FROM_ALL ON)
add_dependencies(TCTestPrograms tc-unit-tests)
