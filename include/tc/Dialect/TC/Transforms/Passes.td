//===- Passes.td - Passes on tc ops ------------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_TRANSFORMS_PASSES_TD
#define TC_DIALECT_TC_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def TCSetChip : Pass<"tc-set-chip", "::mlir::ModuleOp"> {
  let summary = "Record the chip to compile for";
  let description = [{
    Later passes read the module's `tc.chip`. It is an error if the module
    already names another chip, or is lowered already.
  }];
  let options = [Option<"chip", "chip", "std::string", "\"\"",
                        "The chip; by default the module's own, or sm_90a">];
  let dependentDialects = ["TCDialect"];
}

def TCSelectSchedule : Pass<"tc-select-schedule", "::mlir::func::FuncOp"> {
  let summary = "Complete each op's #tc.schedule";
  let description = [{
    Among the schedules that agree with the fields already set and that fit the
    chip, it takes the one whose waves of tiles cost least. It also refuses the
    ops that no schedule can compile.
  }];
}

#endif // TC_DIALECT_TC_TRANSFORMS_PASSES_TD
