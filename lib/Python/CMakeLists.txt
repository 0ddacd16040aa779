# tc_mlir._native, and the package around it in the build tree's python/.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The wheel needs Python's headers, as in Debian's python3-dev")
  endif()
  message(STATUS "No Python headers: the Python package is left out")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/tc_mlir)
add_library(TCPython MODULE CtrlC.cpp Module.cpp Plan.cpp View.cpp)
set_target_properties(TCPython PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/lib)
target_compile_definitions(TCPython PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_compile_options(TCPython PRIVATE -O2 -fno-exceptions)
target_include_directories(TCPython PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(TCPython PRIVATE tc Python::Module)

if(SKBUILD)
  install(TARGETS TCPython DESTINATION .)
endif()

# Links to the sources and the tools give the build tree the wheel's layout.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/tc_mlir/*)
list(FILTER sources EXCLUDE REGEX "__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(path ${sources} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  get_filename_component(name ${path} NAME)
  file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
endforeach()
# By this torch.compile finds the backend there too.
file(WRITE ${package}.dist-info/METADATA "Name: tc-mlir\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${package}.dist-info/entry_points.txt
  "[torch_dynamo_backends]\ntc = tc_mlir.torch.backend:backend\n")
