# Everything that TableGen generates.

# tc_dialect(<name> <dialect> <flag for its ops>...)
function(tc_dialect name dialect)
  set(stem Dialect/${name}/IR/${name})
  tc_tablegen(${stem}Ops.td ${stem}Dialect.h.inc -gen-dialect-decls -dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Dialect.cpp.inc -gen-dialect-defs -dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Attrs.h.inc -gen-attrdef-decls -attrdefs-dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Attrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Ops.h.inc -gen-op-decls ${ARGN})
  tc_tablegen(${stem}Ops.td ${stem}Ops.cpp.inc -gen-op-defs ${ARGN})
endfunction()

tc_dialect(TC tc)
# Few files need the hints, so those have a header of their own.
set(hints tile.prefetch)
tc_dialect(Tile tile -op-exclude-regex=${hints})

set(stem Dialect/TC/IR/TC)
tc_tablegen(${stem}Interfaces.td ${stem}Interfaces.h.inc -gen-op-interface-decls)
tc_tablegen(${stem}Interfaces.td ${stem}Interfaces.cpp.inc -gen-op-interface-defs)

set(stem Dialect/Tile/IR/Tile)
tc_tablegen(${stem}Ops.td ${stem}HintOps.h.inc -gen-op-decls -op-include-regex=${hints})
tc_tablegen(${stem}Ops.td ${stem}HintOps.cpp.inc -gen-op-defs -op-include-regex=${hints})
tc_tablegen(${stem}Ops.td ${stem}Types.h.inc -gen-typedef-decls -typedefs-dialect=tile)
tc_tablegen(${stem}Ops.td ${stem}Types.cpp.inc -gen-typedef-defs -typedefs-dialect=tile)
tc_tablegen(${stem}Attrs.td ${stem}Enums.h.inc -gen-enum-decls)
tc_tablegen(${stem}Attrs.td ${stem}Enums.cpp.inc -gen-enum-defs)

set(stem Dialect/Tile/IR/AccessInterface)
tc_tablegen(${stem}.td ${stem}.h.inc -gen-op-interface-decls)
tc_tablegen(${stem}.td ${stem}.cpp.inc -gen-op-interface-defs)

set(stem Dialect/Tile/IR/LayoutInterface)
tc_tablegen(${stem}.td ${stem}.h.inc -gen-op-interface-decls)
tc_tablegen(${stem}.td ${stem}.cpp.inc -gen-op-interface-defs)

tc_tablegen(Dialect/Tile/Transforms/Passes.td Dialect/Tile/Transforms/Passes.h.inc -gen-pass-decls -name=Tile)
tc_tablegen(Dialect/TC/Transforms/Passes.td Dialect/TC/Transforms/Passes.h.inc -gen-pass-decls -name=TC)
tc_tablegen(Conversion/Passes.td Conversion/Passes.h.inc -gen-pass-decls -name=TCConversion)
