//===- RangePrimitive.cpp - A primitive from outside ----------------------===//
//
// `example.range` is the largest value along a dimension less the smallest. No
// file of the compiler knows it. It fuses, is scheduled and is emitted through
// `PrimitiveOpInterface` alone, and this file is `tc-opt` with that one op
// more.
//
//===----------------------------------------------------------------------===//

#include "tc/Compiler/Registration.h"
#include "tc/Dialect/TC/Emission/TileScope.h"
#include "tc/Dialect/Tile/IR/Combiner.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Combiner;

namespace {
class RangeOp : public Op<RangeOp, OpTrait::OneOperand, OpTrait::OneResult,
                          PrimitiveOpInterface::Trait> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RangeOp)
  using Op::Op;

  static StringRef getOperationName() { return "example.range"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  SmallVector<Numbers> emitTiles(TileScope &scope, ArrayRef<Operation *>) {
    auto primitive = cast<PrimitiveOpInterface>(getOperation());
    unsigned dim = primitive.getAlong().front();
    if (scope.kernel.space.isUnit(dim)) {
      Value only = scope.get(getOperand()).re;
      return {{arith::SubFOp::create(scope.b, only, only)}};
    }
    Value most = findExtreme(scope, dim, Combiner::MaximumF),
          least = findExtreme(scope, dim, Combiner::MinimumF);
    return {{arith::SubFOp::create(scope.b, most, least)}};
  }

private:
  Value findExtreme(TileScope &scope, unsigned dim, Combiner combiner) {
    Sweep sweep(scope, {dim});
    TileScope &step = sweep.getStep();
    Value tile = step.get(getOperand()).re;
    auto getIdentity = [combiner,
                        type = tile.getType()](ImplicitLocOpBuilder &b) {
      return tile::getIdentity(b, combiner, type);
    };
    tile = step.maskTail(tile, dim, [&] { return getIdentity(step.b); });
    if (sweep.isLoop()) {
      Value extreme = sweep.carry(getIdentity);
      sweep.update(extreme, tile::combine(step.b, combiner, extreme, tile));
      sweep.close();
      tile = sweep.getFinal(extreme);
    }
    return tile::ReduceOp::create(scope.b, tile.getType(), combiner, tile,
                                  *scope.getAxis(dim));
  }
};

class ExampleDialect : public Dialect {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExampleDialect)

  explicit ExampleDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<ExampleDialect>()) {
    addOperations<RangeOp>();
  }

  static StringRef getDialectNamespace() { return "example"; }
};
} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registry.insert<ExampleDialect>();
  mlir::tc::registerPasses();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "tc-opt with example.range\n", registry));
}
