# Generates the op and pass reference into reference/ in the build tree.
# `make docs` copies it to docs/, and test/reference.test compares the two.

set(pages)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
file(GLOB_RECURSE definitions CONFIGURE_DEPENDS include/*.td)

# tc_reference_page(<page> <title> <input.td> <mlir-tblgen flag>...)
function(tc_reference_page page title input)
  set(path ${PROJECT_BINARY_DIR}/reference/${page}.md)
  set(script ${PROJECT_SOURCE_DIR}/scripts/reference-page.sh)
  add_custom_command(OUTPUT ${path}
    COMMAND ${script} ${path} ${title} ${input} ${TC_MLIR_TBLGEN} -Iinclude
            ${includes} ${ARGN}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${script} ${definitions} COMMENT "Generating ${page}.md" VERBATIM)
  set(pages ${pages} ${path} PARENT_SCOPE)
endfunction()

tc_reference_page(tc-dialect "The tc dialect"
  include/tc/Dialect/TC/IR/TCOps.td -gen-dialect-doc -dialect=tc)
tc_reference_page(tile-dialect "The tile dialect"
  include/tc/Dialect/Tile/IR/TileOps.td -gen-dialect-doc -dialect=tile)
tc_reference_page(tc-passes "Passes on the tc dialect"
  include/tc/Dialect/TC/Transforms/Passes.td -gen-pass-doc)
tc_reference_page(tile-passes "Passes on the tile dialect"
  include/tc/Dialect/Tile/Transforms/Passes.td -gen-pass-doc)
tc_reference_page(conversions "Conversion passes"
  include/tc/Conversion/Passes.td -gen-pass-doc)

add_custom_target(TCReference DEPENDS ${pages})
add_dependencies(TCTestPrograms TCReference)
