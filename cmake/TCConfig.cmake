# The package of `find_package(TC)`: the targets TC::compiler, TC::runtime,
# TC::emulator and TC::tc-compile, and a function that compiles ahead of time.

include(${CMAKE_CURRENT_LIST_DIR}/TCTargets.cmake)

# tc_target_program(<target> <program.mlir> NAME <name> [CHIP <chip>] [FUNCTION <function>])
# Links the program into the target as the TcProgram <name>, declared in "<name>.h".
function(tc_target_program target source)
  cmake_parse_arguments(ARG "" "NAME;CHIP;FUNCTION" "" ${ARGN})
  if(NOT ARG_NAME)
    message(FATAL_ERROR "tc_target_program needs a NAME")
  endif()
  get_filename_component(source ${source} ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.tc)
  set(outputs ${folder}/${ARG_NAME}.o ${folder}/${ARG_NAME}.h)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${outputs}
    COMMAND TC::tc-compile ${source} --emit=object --symbol=${ARG_NAME} --chip=${ARG_CHIP}
            --function=${ARG_FUNCTION} -o ${folder}/${ARG_NAME}.o
    DEPENDS ${source} TC::tc-compile VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
