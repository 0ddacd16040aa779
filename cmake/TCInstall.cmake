# What `cmake --install` and the wheel hold: the tools, the three libraries, the
# C headers, and a package for `find_package(TC)`.

# The runtime finds the emulator in lib/, so that name is not up to the platform.
set(libraries tc tc_runtime tc_emulator)
set(tools tc-compile tc-lsp-server tc-opt tc-run)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
if(NOT TC_STATIC)
  set_target_properties(tc PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
endif()
set_target_properties(tc PROPERTIES EXPORT_NAME compiler)
set_target_properties(tc_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(tc_emulator PROPERTIES EXPORT_NAME emulator)

install(TARGETS ${libraries} ${tools} EXPORT TC
  LIBRARY DESTINATION lib RUNTIME DESTINATION bin INCLUDES DESTINATION include)
install(DIRECTORY include/tc-c DESTINATION include)
install(FILES include/tc/Runtime/HostAbi.h DESTINATION include/tc/Runtime)
install(EXPORT TC NAMESPACE TC:: FILE TCTargets.cmake DESTINATION lib/cmake/TC)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(TCConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TCConfig.cmake ${PROJECT_BINARY_DIR}/TCConfigVersion.cmake
  DESTINATION lib/cmake/TC)
