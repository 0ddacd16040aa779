//===- LayoutInterface.td - Each op's rule for layouts -----*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_LAYOUTINTERFACE_TD
#define TC_DIALECT_TILE_IR_LAYOUTINTERFACE_TD

include "mlir/IR/Interfaces.td"

def Tile_LayoutRule : OpInterface<"LayoutRuleOpInterface"> {
  let cppNamespace = "::mlir::tile";
  let description = [{
    How the layouts of an op's register tiles depend on each other. Its tied
    operands share one layout, and its results share one. By default every
    operand is tied, and the two layouts are the same.

    An op that changes the layout says how to derive one from the other. If it
    derives neither, they are independent. An op with a single register tile
    needs no rule.
  }];
  let methods = [
    InterfaceMethod<"The operands whose register tiles the rule covers.",
      "::llvm::MutableArrayRef<::mlir::OpOperand>", "getTiedOperands", (ins), "",
      "return $_op->getOpOperands();">,
    InterfaceMethod<"Whether the results have the layout of the tied operands.",
      "bool", "keepsLayout", (ins), "", "return true;">,
    InterfaceMethod<"The results' layout that follows from the operands', or null.",
      "::mlir::tile::LayoutAttr", "inferResultLayout",
      (ins "::mlir::tile::LayoutAttr":$operand), "", "return {};">,
    InterfaceMethod<"The operands' layout that follows from the results', or null.",
      "::mlir::tile::LayoutAttr", "inferOperandLayout",
      (ins "::mlir::tile::LayoutAttr":$result), "", "return {};">
  ];
}

class Tile_ChangesLayout<list<string> methods>
    : DeclareOpInterfaceMethods<Tile_LayoutRule, ["keepsLayout"] # methods>;

#endif // TC_DIALECT_TILE_IR_LAYOUTINTERFACE_TD
