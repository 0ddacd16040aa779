//===- InlinePtx.cpp - Instructions that MLIR lacks -----------------------===//

#include "InlinePtx.h"
#include "Registers.h"
#include "tc/Conversion/InlinePtx.h"
#include "tc/Dialect/Tile/Utils/TensorCores.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::tile;

static Value emitAssembly(Emitter &b, Type type, ValueRange operands,
                          StringRef text, StringRef constraints,
                          bool hasSideEffects = true) {
  return LLVM::InlineAsmOp::create(
             b, type, operands, text, constraints, hasSideEffects,
             /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
             LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

Value tile::emitDivision32(Emitter &b, Value x, Value y, bool isSigned,
                           bool remainder) {
  std::string text = llvm::formatv(
      "{0}.{1}32 $0, $1, $2;", remainder ? "rem" : "div", isSigned ? "s" : "u");
  return emitAssembly(b, x.getType(), {x, y}, text, "=r,r,r",
                      /*hasSideEffects=*/false);
}

static std::string getConstraint(Value value) {
  if (isa<FloatType>(value.getType()))
    return value.getType().isF32() ? "f" : "d";
  return value.getType().isInteger(64) ? "l" : "r";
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

StringRef tile::getPtxType(MmaOp op, unsigned operand) {
  bool isAccumulator = operand == 2;
  return TypeSwitch<Type, StringRef>(op.getOperandElementType(operand))
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([&](Float32Type) { return isAccumulator ? "f32" : "tf32"; })
      .Case([](Float64Type) { return "f64"; })
      .Case([&](IntegerType) {
        if (isAccumulator)
          return StringRef("s32");
        if (operand == 0 ? op.getUnsignedA() : op.getUnsignedB())
          return StringRef(op.getNibbles() ? "u4" : "u8");
        return StringRef(op.getNibbles() ? "s4" : "s8");
      });
}

/// The operands of `text` are the new accumulator, then `inputs`, then the old
/// one.
static SmallVector<Value> emitProduct(Emitter &b, StringRef text,
                                      ValueRange inputs, ValueRange acc,
                                      bool inPlace) {
  SmallVector<std::string> constraints(acc.size(),
                                       "=" + getConstraint(acc.front()));
  llvm::append_range(constraints, llvm::map_range(inputs, getConstraint));
  for (auto [index, value] : llvm::enumerate(acc))
    constraints.push_back(inPlace ? std::to_string(index)
                                  : getConstraint(value));
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               llvm::to_vector(acc.getTypes()));
  SmallVector<Value> operands(inputs);
  llvm::append_range(operands, acc);
  return unpackStruct(
      b, emitAssembly(b, type, operands, text, llvm::join(constraints, ",")));
}

SmallVector<Value> tile::emitMmaSync(Emitter &b, MmaOp op, ValueRange lhs,
                                     ValueRange rhs, ValueRange acc) {
  SmallVector<Value> inputs(lhs);
  llvm::append_range(inputs, rhs);
  std::string text = llvm::formatv(
      "mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1} {{{4}}, {{{5}}, "
      "{{{6}}, {{{7}};",
      op.getStepK(), getPtxType(op, 2), getPtxType(op, 0), getPtxType(op, 1),
      listOperands(0, acc.size()), listOperands(acc.size(), lhs.size()),
      listOperands(acc.size() + lhs.size(), rhs.size()),
      listOperands(acc.size() + inputs.size(), acc.size()));
  return emitProduct(b, text, inputs, acc, /*inPlace=*/false);
}

SmallVector<Value>
tile::emitWgmmaFromRegisters(Emitter &b, MmaOp op, NVVM::MMAShapeAttr shape,
                             ValueRange lhs, Value descriptorB, bool transposeB,
                             ValueRange acc, bool accumulate) {
  // Floats take a sign for each operand, and 16-bit ones a transposition of B.
  Type element = op.getOperandElementType(0);
  std::string options = isa<FloatType>(element) ? ", 1, 1" : "";
  if (isTransposable(element))
    options += transposeB ? ", 1" : ", 0";
  std::string text = llvm::formatv(
      "{{ .reg .pred p; setp.ne.b32 p, {0}, 0; "
      "wgmma.mma_async.sync.aligned.m{1}n{2}k{3}.{4}.{5}.{6} {{{7}}, {{{8}}, "
      "${9}, p{10}; }",
      int{accumulate}, shape.getM(), shape.getN(), shape.getK(),
      getPtxType(op, 2), getPtxType(op, 0), getPtxType(op, 1),
      listOperands(0, acc.size()), listOperands(acc.size(), lhs.size()),
      acc.size() + lhs.size(), options);
  SmallVector<Value> inputs(lhs);
  inputs.push_back(descriptorB);
  return emitProduct(b, text, inputs, acc, /*inPlace=*/true);
}
