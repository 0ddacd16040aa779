//===- Reference.cpp - What a program should compute ----------------------===//

#include "ReferenceOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;

ReferenceTensor ReferenceTensor::from(const Tensor &tensor) {
  ReferenceTensor result{llvm::to_vector(tensor.getType().getShape()),
                         std::vector<double>(tensor.size())};
  for (auto [index, value] : llvm::enumerate(result.values))
    value = tensor.get(index);
  return result;
}

void tc::roundTo(const NumberFormat &format, ReferenceTensor &tensor) {
  for (auto [value, bound] : llvm::zip_equal(tensor.values, tensor.bounds)) {
    double exact = std::exchange(value, format.round(value));
    if (!std::isfinite(exact)) {
      bound = 0;
      continue;
    }
    // Rounding is monotonic, so the kernel's result lies between these two.
    double low = format.round(exact - bound),
           high = format.round(exact + bound);
    bound = low == high ? 0 : std::fmax(value - low, high - value);
  }
}

int64_t tc::getBroadcastIndex(int64_t index, ArrayRef<int64_t> from,
                              ArrayRef<int64_t> to) {
  int64_t result = 0, stride = 1;
  for (auto [own, full] : llvm::zip(llvm::reverse(from), llvm::reverse(to))) {
    if (own != 1)
      result += index % full * stride;
    index /= full;
    stride *= own;
  }
  return result;
}

FailureOr<SmallVector<ReferenceTensor, 1>>
tc::computeReference(func::FuncOp function, ArrayRef<Tensor> arguments) {
  if (function.getNumArguments() != arguments.size() ||
      !llvm::all_of(function.getArgumentTypes(), llvm::IsaPred<TensorType>))
    return function.emitError("--check has no reference for a function that "
                              "is not written on tensors");

  DenseMap<Value, ReferenceTensor> known;
  for (auto [value, tensor] : llvm::zip(function.getArguments(), arguments))
    known[value] = ReferenceTensor::from(tensor);
  auto values = [&](Value value) -> const ReferenceTensor & {
    return known.at(value);
  };

  for (Operation &op : function.front()) {
    if (isa<func::ReturnOp>(op))
      return llvm::map_to_vector<1>(op.getOperands(), values);
    FailureOr<ReferenceTensor> result =
        TypeSwitch<Operation *, FailureOr<ReferenceTensor>>(&op)
            .Case<MatmulOp>([&](auto op) { return evaluate(op, values); })
            .Default([](Operation *op) -> LogicalResult {
              return op->emitError("--check has no reference for '")
                     << op->getName() << "'; use --expected-output";
            });
    if (failed(result))
      return failure();
    known[op.getResult(0)] = std::move(*result);
  }
  llvm_unreachable("a block ends in a return or in an op without a reference");
}

double tc::countFlops(func::FuncOp function) {
  double flops = 0;
  function.walk([&](MatmulOp op) {
    flops += 2.0 * op.getType().getNumElements() * op.getK();
  });
  return flops;
}
