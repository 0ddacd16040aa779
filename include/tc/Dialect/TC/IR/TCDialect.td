//===- TCDialect.td - The tc dialect -----------------------*- tablegen -*-===//

#ifndef TC_DIALECT_TC_IR_TCDIALECT_TD
#define TC_DIALECT_TC_IR_TCDIALECT_TD

include "mlir/IR/DialectBase.td"

def TC_Dialect : Dialect {
  let name = "tc";
  let cppNamespace = "::mlir::tc";
  let summary = "Whole-tensor operations that run on Tensor Cores";
  let description = [{
    The `tc` dialect says what to compute, on ranked tensors with value
    semantics. How to compute it is the `#tc.schedule` attribute, which the
    compiler fills in where the user has not.

    The dialect is not a general tensor language. It has an op only where
    Tensor Cores need an algorithm of their own, and it does not reuse
    `linalg.matmul` because that op accumulates in its result's type and has no
    place for a verified schedule.

    It also owns these attributes of other ops:

    | Attribute | On | Meaning |
    |---|---|---|
    | `tc.batch_invariant` | a module or a function | The bits of a row's result must not depend on the batch size |
    | `tc.chip` | a module | The chip to compile for |
    | `tc.fewest_launches` | a module or a function | Few launches matter more than their speed; `docs/performance.md` says where |
    | `tc.multiprocessors` | a module | How many the device has, for choosing schedules |
    | `tc.schedule` | an elementwise or reducing op, or a `linalg` contraction | The `#tc.schedule` of its kernel |
    | `tc.parameter` | a tensor argument | It is a weight of a model, for `--tc-report` |
    | `tc.result` | a `memref` argument | The function writes a result here |
    | `tc.signature` | a lowered function | Its type on tensors |
    | `tc.in_place` | a lowered function | For each result, the input whose buffer it may share, or -1 |
    | `tc.abi_version` | a lowered module | The version of the runtime's ABI |
  }];
  let dependentDialects = ["::mlir::tile::TileDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
}

#endif // TC_DIALECT_TC_IR_TCDIALECT_TD
