//===- Interpreter.cpp - Runs a function op by op -------------------------===//

#include "Interpreter.h"
#include "Reductions.h"
#include "Trials.h"

#include "tc/Compiler/Report.h"
#include "tc/Dialect/TC/IR/TCOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::reference;

LogicalResult reference::refuse(Operation *op) {
  return op->emitError("--check has no reference for '")
         << op->getName() << "' in this form; use --expected-output";
}

void Survey::noteSum(Operation *op, bool isProduct, double error, double step) {
  if (step == 0)
    return;
  blur = std::max(blur, error / step);
  if (isProduct && error > step)
    blurredProduct = op;
}

ReferenceTensor Frame::getOperand(Value value, bool tf32) const {
  if (survey && tf32 && survey->mayBeFused.contains(value))
    return allowOtherRounding((*this)[value], 0x1p-10);
  return trial && tf32 ? trial->perturbTf32(value, (*this)[value])
                       : (*this)[value];
}

Site Frame::getSite(Operation *op) const {
  Site site = calls;
  site.push_back(op);
  return site;
}

int64_t Frame::getIndex(OpFoldResult index) const {
  if (auto value = dyn_cast<Value>(index))
    return (*this)[value][0].integer.value;
  return *getConstantIntValue(index);
}

SmallVector<int64_t> Frame::getIndices(ArrayRef<OpFoldResult> indices) const {
  return llvm::map_to_vector(
      indices, [&](OpFoldResult index) { return getIndex(index); });
}

/// Weights are read where the module holds them, and are never copied.
static FailureOr<ReferenceTensor> evaluateConstant(arith::ConstantOp op) {
  NumberFormat format = getFormat(op);
  auto type = dyn_cast<ShapedType>(op.getType());
  ArrayRef<int64_t> shape = type ? type.getShape() : ArrayRef<int64_t>();
  Attribute value = op.getValue();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    size_t needed = resource.size() * format.getBytes();
    if (resource.getData().size() != needed)
      return op.emitError("has a resource of ")
             << resource.getData().size() << " bytes, but " << type << " needs "
             << needed;
    return ReferenceTensor(format, shape, resource.getData());
  }
  auto dense = dyn_cast<DenseElementsAttr>(value);
  if (dense && format.getWidth() > 1)
    return ReferenceTensor(format, shape, dense.getRawData());

  std::vector<Element> elements;
  if (dense) {
    // MLIR packs these eight to a byte.
    for (int64_t i : llvm::seq<int64_t>(dense.isSplat() ? 1 : dense.size()))
      elements.push_back(
          {.integer = Integer::exactly(dense.value_begin<bool>()[i])});
  } else if (auto real = dyn_cast<FloatAttr>(value)) {
    elements.push_back({.real = Real::exactly(real.getValueAsDouble())});
  } else if (auto integer = dyn_cast<IntegerAttr>(value)) {
    elements.push_back({.integer = Integer::exactly(wrapTo(
                            format, integer.getValue().getZExtValue()))});
  } else {
    return refuse(op);
  }
  return ReferenceTensor(format, shape, std::move(elements));
}

/// In a body, the condition has an element for each point. One that is in doubt
/// is left to the kernel, and only the true run has to meet it.
static LogicalResult evaluateAssert(cf::AssertOp op, const Frame &frame) {
  const ReferenceTensor &condition = frame[op.getArg()];
  bool mustHold = frame.survey && !frame.isSpeculative;
  for (int64_t point : llvm::seq(mustHold ? condition.size() : 0))
    if (condition[point].integer.high == 0)
      return op.emitError(op.getMsg());
  return success();
}

ElementRule reference::getRule(OpResult result) {
  for (auto get : {getComplexRule, getConversionRule, getFloatRule,
                   getIntegerRule, getAffineRule})
    if (ElementRule rule = get(result))
      return rule;
  return nullptr;
}

static FailureOr<ReferenceTensors> evaluateElementwise(Operation *op,
                                                       Frame &frame) {
  auto rules = llvm::map_to_vector<1>(op->getOpResults(), getRule);
  if (rules.empty() || llvm::is_contained(rules, nullptr))
    return refuse(op);
  // Scalars go with every element.
  ArrayRef<int64_t> shape;
  SmallVector<const ReferenceTensor *> operands;
  for (Value value : op->getOperands()) {
    operands.push_back(&frame[value]);
    ArrayRef<int64_t> own = operands.back()->getShape();
    if (!shape.empty() && !own.empty() && own != shape)
      return op->emitError("has operands of the sizes (")
             << shape << ") and (" << own << ")";
    if (!own.empty())
      shape = own;
  }
  bool isSplat = llvm::all_of(operands, std::mem_fn(&ReferenceTensor::isSplat));
  if (!isSplat && failed(checkSize(op, shape)))
    return failure();

  ReferenceTensors results;
  SmallVector<Element, 3> inputs(operands.size());
  for (auto [result, rule] : llvm::zip_equal(op->getResults(), rules)) {
    std::vector<Element> elements(isSplat ? 1
                                          : ShapedType::getNumElements(shape));
    for (size_t i = 0; i < elements.size(); ++i) {
      for (size_t j = 0; j < inputs.size(); ++j)
        inputs[j] = (*operands[j])[i];
      elements[i] = rule(inputs);
    }
    results.emplace_back(getFormat(result), shape, std::move(elements));
  }
  return results;
}

static FailureOr<ReferenceTensors> call(Operation *op, func::FuncOp function,
                                        ReferenceTensors arguments,
                                        const Frame &caller) {
  if (function.isExternal() || caller.calls.size() > 64)
    return function.emitError("--check has no reference for a function that is "
                              "recursive or has no body");
  Frame frame(caller.survey, caller.trial, caller.faulty);
  frame.calls = caller.getSite(op);
  frame.isSpeculative = caller.isSpeculative;
  return frame.run(function.front(), std::move(arguments));
}

static FailureOr<ReferenceTensors> evaluate(Operation *op, Frame &frame) {
  auto list =
      [](FailureOr<ReferenceTensor> result) -> FailureOr<ReferenceTensors> {
    if (failed(result))
      return failure();
    return ReferenceTensors{std::move(*result)};
  };
  if (isa_and_nonnull<tensor::TensorDialect>(op->getDialect()))
    return list(evaluateTensorOp(op, frame));
  return TypeSwitch<Operation *, FailureOr<ReferenceTensors>>(op)
      .Case([&](MatmulOp op) { return list(evaluateMatmul(op, frame)); })
      .Case([&](FftOp op) { return list(evaluateFft(op, frame)); })
      .Case<ConvOp, ConvTransposeOp, ConvWeightGradOp>(
          [&](auto op) { return list(evaluateConv(op, frame)); })
      .Case([&](AttentionOp op) { return evaluateAttention(op, frame); })
      .Case([&](AttentionBackwardOp op) {
        return evaluateAttentionBackward(op, frame);
      })
      .Case([&](CumsumOp op) { return list(evaluateCumsum(op, frame)); })
      .Case([&](linalg::LinalgOp op) { return evaluateStructured(op, frame); })
      .Case([&](linalg::SoftmaxOp op) {
        return list(evaluateSoftmax(op, frame));
      })
      .Case([&](linalg::PackOp op) { return list(evaluatePack(op, frame)); })
      .Case(
          [&](linalg::UnPackOp op) { return list(evaluateUnpack(op, frame)); })
      .Case([&](scf::ForOp op) { return evaluateFor(op, frame); })
      .Case([&](scf::IfOp op) { return evaluateIf(op, frame); })
      .Case([&](linalg::IndexOp op) {
        return list(frame.loopIndices[op.getDim()]);
      })
      .Case([&](arith::ConstantOp op) { return list(evaluateConstant(op)); })
      .Case([&](cf::AssertOp op) -> FailureOr<ReferenceTensors> {
        if (failed(evaluateAssert(op, frame)))
          return failure();
        return ReferenceTensors();
      })
      .Case([&](func::CallOp op) {
        return call(
            op,
            SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                op, op.getCalleeAttr()),
            llvm::map_to_vector<1>(op.getOperands(),
                                   [&](Value value) { return frame[value]; }),
            frame);
      })
      .Default([&](Operation *op) { return evaluateElementwise(op, frame); });
}

static bool isKnownType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return getNumberFormat(tensor ? tensor.getElementType() : type).has_value();
}

FailureOr<ReferenceTensors> Frame::run(Block &block,
                                       ReferenceTensors arguments) {
  Operation *terminator = block.getTerminator();
  if (terminator->getNumSuccessors() > 0)
    return refuse(terminator);
  return run(block, std::move(arguments), terminator->getOperands(),
             [](Operation *) { return true; });
}

FailureOr<ReferenceTensors>
Frame::run(Block &block, ReferenceTensors arguments, ValueRange wanted,
           function_ref<bool(Operation *)> isNeeded) {
  auto define = [&](Value value, ReferenceTensor tensor) {
    if (survey && !survey->inDoubt.contains(value) && !tensor.isExact())
      survey->inDoubt.insert(value);
    known.insert_or_assign(value, std::move(tensor));
  };
  for (auto [value, tensor] : llvm::zip(block.getArguments(), arguments))
    define(value, std::move(tensor));

  // A value is dropped after its last use, since each may take gigabytes.
  DenseMap<Operation *, SmallVector<Value>> endsAt;
  DenseSet<Value> seen(wanted.begin(), wanted.end());
  for (Operation &op : llvm::reverse(block))
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (operand.getParentBlock() == &block && seen.insert(operand).second)
          endsAt[&op].push_back(operand);
    });

  for (Operation &op : block.without_terminator()) {
    if (!isNeeded(&op))
      continue;
    if (!llvm::all_of(op.getResultTypes(), isKnownType))
      return refuse(&op);
    FailureOr<ReferenceTensors> results = evaluate(&op, *this);
    if (failed(results))
      return failure();
    for (auto [value, tensor] : llvm::zip_equal(op.getResults(), *results)) {
      auto type = dyn_cast<RankedTensorType>(value.getType());
      if (type &&
          failed(verifyCompatibleShape(type.getShape(), tensor.getShape())))
        return op.emitError("has a result of the sizes (")
               << tensor.getShape() << ") for " << type;
      if (survey && survey->mayBeFused.contains(value) && rounds(&op))
        tensor = allowOtherRounding(tensor, tensor.getFormat().getEpsilon());
      define(value, trial ? trial->perturb(value, tensor) : std::move(tensor));
    }
    for (Value value : endsAt.lookup(&op))
      known.erase(value);
  }
  return llvm::map_to_vector<1>(wanted,
                                [&](Value value) { return known.at(value); });
}

Distance tc::getDistance(const ReferenceTensor &given,
                         const ReferenceTensor &expected) {
  if (given.getShape() != expected.getShape())
    return {HUGE_VAL, HUGE_VAL};
  Distance distance;
  const NumberFormat &format = expected.getFormat();
  for (int64_t index : llvm::seq(expected.size())) {
    Disc x = asDisc(format, given[index]), y = asDisc(format, expected[index]);
    double error = std::abs(x.getValue() - y.getValue());
    if (y.isFinite() && error > 0) {
      distance.total += error;
      distance.share = std::max(distance.share, error / y.radius);
    }
  }
  return distance;
}

/// Notes that the results are `faulty` if `product` loses a step.
static void noteLostStep(Reference &reference, Operation *product,
                         ArrayRef<ReferenceTensor> faulty) {
  // One step stands for all of its product, and another may have less effect.
  constexpr double kShown = 4;
  SmallVector<Distance, 1> distances;
  for (auto [given, expected] : llvm::zip_equal(faulty, reference.results))
    distances.push_back(getDistance(given, expected));
  if (llvm::any_of(distances, [](Distance x) { return x.share > kShown; }))
    return;
  reference.hasIdleProduct |=
      llvm::all_of(distances, [](Distance x) { return x.total == 0; });
  for (auto [result, distance] : llvm::enumerate(distances))
    if (distance.total > 0)
      reference.faintSteps.push_back({product, result, distance.total});
}

FailureOr<Reference> tc::computeReference(func::FuncOp function,
                                          ArrayRef<Tensor> arguments,
                                          bool mayEstimate) {
  if (function.getNumArguments() != arguments.size() ||
      !llvm::all_of(function.getArgumentTypes(), isKnownType))
    return function.emitError("--check has no reference for a function that "
                              "is not written on tensors");
  auto run = [&](Survey *survey, Trial *trial, const Site *faulty) {
    return call(nullptr, function,
                llvm::to_vector_of<ReferenceTensor, 1>(arguments),
                Frame(survey, trial, faulty));
  };
  Survey survey;
  survey.mayBeFused = findUnfusedAttention(function);
  FailureOr<ReferenceTensors> results = run(&survey, nullptr, nullptr);
  if (failed(results))
    return failure();
  Reference reference{std::move(*results), false, survey.blur,
                      survey.blurredProduct};
  if (!mayEstimate)
    return reference;

  if (needsTrials(reference.results, survey)) {
    auto spreads = llvm::to_vector_of<Spread, 1>(reference.results);
    for (int seed : llvm::seq(kTrials)) {
      Trial trial(survey, seed);
      FailureOr<ReferenceTensors> perturbed = run(nullptr, &trial, nullptr);
      if (failed(perturbed))
        return failure();
      for (auto [spread, tensor] : llvm::zip_equal(spreads, *perturbed))
        spread.include(tensor);
    }
    reference.results =
        llvm::map_to_vector<1>(spreads, std::mem_fn(&Spread::narrow));
    reference.isEstimated = true;
  }

  for (const Site &product : survey.products) {
    FailureOr<ReferenceTensors> faulty = run(nullptr, nullptr, &product);
    if (failed(faulty))
      return failure();
    noteLostStep(reference, product.back(), *faulty);
  }
  return reference;
}

/// How often `op` runs in one call of its function, or NaN if that is not
/// static.
static double countRuns(Operation *op) {
  double runs = 1;
  for (Operation *parent = op->getParentOp(); !isa<func::FuncOp>(parent);
       parent = parent->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(parent);
    std::optional<APInt> trips =
        loop ? loop.getStaticTripCount() : std::nullopt;
    runs *= trips ? trips->roundToDouble() : NAN;
  }
  return runs;
}

double tc::countFlops(func::FuncOp function) {
  double flops = 0;
  function.walk([&](Operation *op) {
    if (double own = countUsefulFlops(op); own != 0)
      flops += own * countRuns(op);
  });
  return std::isnan(flops) ? 0 : flops;
}
