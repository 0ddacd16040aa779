# Everything that TableGen generates.

function(tc_dialect name dialect)
  set(stem Dialect/${name}/IR/${name})
  tc_tablegen(${stem}Ops.td ${stem}Dialect.h.inc -gen-dialect-decls -dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Dialect.cpp.inc -gen-dialect-defs -dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Attrs.h.inc -gen-attrdef-decls -attrdefs-dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Attrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=${dialect})
  tc_tablegen(${stem}Ops.td ${stem}Ops.h.inc -gen-op-decls)
  tc_tablegen(${stem}Ops.td ${stem}Ops.cpp.inc -gen-op-defs)
endfunction()

tc_dialect(TC tc)
