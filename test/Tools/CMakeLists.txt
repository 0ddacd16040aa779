add_library(TCMockDriver SHARED EXCLUDE_FROM_ALL MockDriver.cpp)
set_target_properties(TCMockDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/mock)
target_include_directories(TCMockDriver PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_options(TCMockDriver PRIVATE LINKER:--no-as-needed)
target_link_libraries(TCMockDriver PRIVATE tc_emulator ${CMAKE_DL_LIBS})
add_dependencies(TCTestPrograms TCMockDriver)
