//===- InlinePtx.cpp - Instructions that MLIR lacks -----------------------===//

#include "InlinePtx.h"
#include "Registers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tile;

static Value emitAssembly(Emitter &b, Type type, ValueRange operands,
                          StringRef text, StringRef constraints) {
  return LLVM::InlineAsmOp::create(
             b, type, operands, text, constraints, /*has_side_effects=*/true,
             /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
             LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

static std::string getConstraint(Value value) {
  return value.getType().isF32() ? "f" : "r";
}

SmallVector<Value> tile::pin(Emitter &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) {
    return emitAssembly(b, value.getType(), value, "",
                        "=" + getConstraint(value) + ",0");
  });
}

/// "$first, $first+1, ...", for `count` operands.
static std::string listOperands(size_t first, size_t count) {
  return llvm::join(
      llvm::map_range(llvm::seq(first, first + count),
                      [](size_t index) { return "$" + std::to_string(index); }),
      ", ");
}

SmallVector<Value> tile::emitWgmmaFromRegisters(
    Emitter &b, NVVM::MMAShapeAttr shape, NVVM::WGMMATypes type, ValueRange a,
    Value descriptorB, bool transposeB, ValueRange acc, bool accumulate) {
  // The operands are the new accumulator, the old one tied to it, A, and B.
  size_t count = acc.size();
  SmallVector<std::string> constraints(count, "=" + getConstraint(acc.front()));
  for (size_t index : llvm::seq(count))
    constraints.push_back(std::to_string(index));
  constraints.append(a.size(), "r");
  constraints.push_back("l");
  SmallVector<Value> operands(acc);
  llvm::append_range(operands, a);
  operands.push_back(descriptorB);

  std::string text = llvm::formatv(
      "{{ .reg .pred p; setp.ne.b32 p, {0}, 0; "
      "wgmma.mma_async.sync.aligned.m{1}n{2}k{3}.f32.{4}.{4} {{{5}}, {{{6}}, "
      "${7}, p, 1, 1, {8}; }",
      int{accumulate}, shape.getM(), shape.getN(), shape.getK(),
      NVVM::stringifyWGMMATypes(type), listOperands(0, count),
      listOperands(2 * count, a.size()), 2 * count + a.size(), int{transposeB});
  auto result = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(acc.getTypes()));
  return unpackStruct(
      b, emitAssembly(b, result, operands, text, llvm::join(constraints, ",")));
}
