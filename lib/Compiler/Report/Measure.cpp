//===- Measure.cpp - Following source ops into kernels --------------------===//
//
// Passes keep locations, so each source op gets one that points to its record.
// Whatever is made from it, and fused with whatever else, can be traced back.
//
//===----------------------------------------------------------------------===//

#include "AttentionWork.h"
#include "Call.h"
#include "Costs.h"
#include "tc/Compiler/Pipeline.h"
#include "tc/Compiler/Report.h"
#include "tc/Dialect/TC/IR/HostFlow.h"
#include "tc/Dialect/TC/IR/TCOps.h"
#include "tc/Dialect/TC/Transforms/Passes.h"
#include "tc/Dialect/TC/Utils/Gemm.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>

using namespace mlir;
using namespace mlir::tc;

/// Whether `op` has a matmul's maps, whatever its body does to the operands.
static bool isMatmul(linalg::LinalgOp op) {
  if (isa<linalg::QuantizedMatmulOp, linalg::QuantizedBatchMatmulOp>(op))
    return true;
  FailureOr<linalg::ContractionDimensions> dims =
      linalg::inferContractionDims(op);
  return succeeded(dims) && !dims->m.empty() && !dims->n.empty() &&
         !dims->k.empty();
}

double tc::countUsefulFlops(Operation *op) {
  auto multiplyAdd = [&](ArrayRef<int64_t> loops) {
    return 2 * countElements(
                   RankedTensorType::get(loops, Builder(op).getF32Type()));
  };
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return countElements(matmul.getType()) * multiplyAdd(matmul.getK()) *
           (isa<ComplexType>(matmul.getType().getElementType()) ? 4 : 1);
  if (auto conv = dyn_cast<ConvolutionOpInterface>(op)) {
    auto [image, filter, output] = conv.getForwardTensors();
    return countElements(output.getType()) *
           multiplyAdd(filter.getType().getShape().drop_front());
  }
  if (std::optional<AttentionWork> attention = AttentionWork::of(op))
    return attention->countFlops();
  if (auto fft = dyn_cast<FftOp>(op)) {
    // 5 n log2 n, and half of that with a real side.
    ShapedType full =
        fft.hasRealResult() ? fft.getType() : fft.getInput().getType();
    double stages = 0;
    for (int64_t axis : fft.getTransformAxes())
      stages += std::log2(full.getDimSize(axis));
    return (isa<FloatType>(full.getElementType()) ? 2.5 : 5) *
           countElements(full) * stages;
  }
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (structured &&
      (isMatmul(structured) || linalg::isaContractionOpInterface(structured) ||
       linalg::isaConvolutionOpInterface(structured)))
    return multiplyAdd(structured.getStaticLoopRanges());
  return 0;
}

namespace {
struct SourceOp {
  size_t number;
  StringRef name;
  double flops;
  /// Whether its products take parts of its operands, whose sizes would
  /// mislead.
  bool isCut;
  std::optional<AttentionWork> attention;
  SmallVector<Padding, 0> paddings;
  /// The launches that compute it, as indices of the function's kernels.
  SmallVector<size_t> launches;
};

/// What a launch knows of the `tc.group` that it came from.
struct GroupRecord {
  SmallVector<SourceOp *> sources;
  ScheduleAttr schedule;
};
} // namespace

template <typename T>
static void collect(Location loc, SetVector<T *> &found) {
  loc->walk([&](Location part) {
    if (T *record = OpaqueLoc::getUnderlyingLocationOrNull<T *>(part))
      found.insert(record);
    return WalkResult::advance();
  });
}

static SmallVector<SourceOp *> findSources(GroupOp op) {
  SetVector<SourceOp *> found;

  op->walk([&](Operation *nested) { collect(nested->getLoc(), found); });
  SmallVector<SourceOp *> sources = found.takeVector();
  llvm::sort(sources,
             [](SourceOp *a, SourceOp *b) { return a->number < b->number; });
  return sources;
}

/// The operands of a product whose rows are no multiple of 16 bytes.
static SmallVector<Padding, 0> findPaddings(const Gemm &gemm) {
  GroupOp op = gemm.getGroup();
  SmallVector<Padding, 0> paddings;
  auto check = [&](StringRef name, Value operand,
                   std::optional<int64_t> channels) {
    auto type = cast<MemRefType>(operand.getType());
    int64_t size = channels.value_or(1), bits = type.getElementTypeBitWidth();
    for (auto [own, stride] :
         llvm::zip(type.getShape(), type.getStridesAndOffset().first))
      size = !channels && stride == 1 && own != 1 ? own : size;
    int64_t multiple = std::max<int64_t>(8, 8 * kVectorBytes / bits);
    if (size > 1 && size * bits % (8 * kVectorBytes) != 0 &&
        llvm::none_of(paddings,
                      [&](const Padding &other) { return other.size == size; }))
      paddings.push_back({name.str(), size,
                          llvm::divideCeilSigned(size, multiple) * multiple,
                          multiple});
  };
  if (WindowOp window = gemm.getWindow())
    check("the image", gemm.getInput(0).value,
          op.getStaticSizes()[window.getAlong().back()]);
  else
    for (unsigned index : llvm::seq(gemm.getNumOperands()))
      if (gemm.getElement(index))
        check(index == 0 ? "A" : "B", gemm.getInput(index).value, std::nullopt);
  for (Value result : op.getInto())
    check("the result", result, std::nullopt);
  return paddings;
}

/// Counts the products whose source ops have dynamic sizes, for `call`.
static void countDynamicProducts(func::FuncOp function,
                                 ArrayRef<TcTensor> call) {
  OwningOpRef<func::FuncOp> copy = function.clone();
  bindCall(*copy, call);
  copy->walk([](PrimitiveOpInterface product) {
    if (!isa<ContractOp, ScoresOp, AttendOp>(product))
      return;
    SetVector<SourceOp *> sources;
    collect(product.getLoc(), sources);
    for (SourceOp *source : sources) {
      if (!std::isnan(source->flops) || source->isCut)
        continue;
      if (auto contraction = dyn_cast<ContractOp>(*product))
        source->flops =
            countUsefulFlops(product->getParentOfType<GroupOp>(), contraction);
      else if (!source->attention)
        source->flops = countAttentionProduct(product);
      else if (auto scores = dyn_cast<ScoresOp>(*product))
        source->flops = source->attention->countFlops(scores);
      // Recognised attention names both its matmuls, in their order.
      if (!isa<ContractOp>(product))
        break;
    }
  });
}

namespace {
/// Looks at each function when its tensors have just been given memory. Later
/// passes add copies and padding, which are not the program's own.
class AfterBufferizing : public PassInstrumentation {
public:
  AfterBufferizing(DenseMap<Operation *, FunctionCost> &costs,
                   ArrayRef<TcTensor> call)
      : costs(costs), call(call) {}

  void runAfterPass(Pass *pass, Operation *function) override {
    auto cost = costs.find(function);
    if (pass->getArgument() != "tc-bufferize" || cost == costs.end())
      return;
    if (!call.empty())
      countDynamicProducts(cast<func::FuncOp>(function), call);
    function->walk([&](memref::AllocOp alloc) {
      if (!alloc->use_empty())
        cost->second.activationBytes += countBytes(alloc.getType());
    });
    function->walk([&](GroupOp op) {
      SetVector<SourceOp *> product;
      collect(op.getLoc(), product);
      if (Gemm gemm(op); gemm && op.isOnMemory() && !product.empty() &&
                         !product.front()->isCut)
        product.front()->paddings = findPaddings(gemm);
    });
  }

private:
  DenseMap<Operation *, FunctionCost> &costs;
  ArrayRef<TcTensor> call;
};
} // namespace

/// Counts the marked arguments, and each constant of several values once.
static void countParameters(func::FuncOp function, FunctionCost &cost) {
  auto count = [&](Type given) {
    auto type = dyn_cast<ShapedType>(given);
    if (!type && given.isIntOrFloat())
      type = RankedTensorType::get({}, given);
    if (!type || !type.hasRank() || type.getElementType().isIndex())
      return;
    cost.parameters += countElements(type);
    cost.matrixParameters += type.getRank() >= 2 ? countElements(type) : 0;
    cost.parameterBytes += countBytes(type);
  };
  for (BlockArgument argument : function.getArguments())
    if (function.getArgAttr(argument.getArgNumber(), kParameterAttrName))
      count(argument.getType());
  DenseSet<Attribute> seen;
  for (auto constant : getHostOps<arith::ConstantOp>(function))
    if (auto value = dyn_cast<ElementsAttr>(constant.getValue());
        value && !isa<SplatElementsAttr>(value) && !constant->use_empty() &&
        seen.insert(value).second)
      count(value.getType());
}

static std::string describe(Location loc) {
  auto file = loc->findInstanceOf<FileLineColLoc>();
  return file ? llvm::formatv("{0}:{1}", file.getFilename().getValue(),
                              file.getLine())
                    .str()
              : "";
}

/// The op's schedule, or the warps of a kernel that was written as tile IR.
static std::string describeSchedule(ScheduleAttr schedule,
                                    tile::KernelOp kernel) {
  if (schedule) {
    std::string text = llvm::formatv("{0}", Attribute(schedule));
    return StringRef(text).split('<').second.drop_back().str();
  }
  return llvm::formatv("warps = [{0}, {1}]", kernel.getWarps()[0],
                       kernel.getWarps()[1]);
}

/// How often the loops around `op` run it, if all branches are taken.
static double countRuns(Operation *op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  if (!loop)
    return 1;
  std::optional<APInt> trips = loop.getStaticTripCount();
  return (trips ? trips->roundToDouble() : NAN) * countRuns(loop);
}

/// Shares the useful work of `source` among its launches, as Tensor Cores do.
static void attribute(const SourceOp &source, FunctionCost &cost) {
  double padded = 0;
  for (size_t launch : source.launches)
    padded += cost.kernels[launch].work.flops;
  auto busy = llvm::filter_to_vector(source.launches, [&](size_t launch) {
    return source.flops != 0 &&
           (padded == 0 || cost.kernels[launch].work.flops != 0);
  });
  for (size_t launch : busy) {
    KernelCost &kernel = cost.kernels[launch];
    kernel.usefulFlops +=
        source.flops * (padded > 0 ? kernel.work.flops / padded
                                   : 1 / static_cast<double>(busy.size()));
    kernel.paddings.append(source.paddings);
  }
  if (source.flops != 0)
    cost.flops += source.flops * cost.kernels[source.launches.front()].launches;
}

static void countLaunches(func::FuncOp function, SymbolTable &symbols,
                          FunctionCost &cost) {
  SetVector<SourceOp *> computed;
  function.walk([&](tile::LaunchOp launch) {
    auto kernel = symbols.lookup<tile::KernelOp>(launch.getKernel());
    bindKernel(launch, kernel);
    SetVector<GroupRecord *> found;
    collect(launch.getLoc(), found);
    // Groups that share a launch show the schedule of the first.
    GroupRecord fused = found.empty() ? GroupRecord() : *found.front();
    for (GroupRecord *other : found)
      for (SourceOp *source : other->sources)
        if (!llvm::is_contained(fused.sources, source))
          fused.sources.push_back(source);
    KernelCost next{.name = launch.getKernel().str(),
                    .location = describe(launch.getLoc()),
                    .schedule = describeSchedule(fused.schedule, kernel),
                    .work = KernelWork::of(launch, kernel),
                    .launches = countRuns(launch),
                    .isConditional =
                        launch->getParentOfType<scf::IfOp>() != nullptr};
    for (SourceOp *source : fused.sources) {
      next.ops.push_back(source->name);
      source->launches.push_back(cost.kernels.size());
      computed.insert(source);
    }
    cost.kernels.push_back(std::move(next));
  });
  for (SourceOp *source : computed)
    attribute(*source, cost);
  for (auto read : getHostOps<memref::LoadOp>(function))
    cost.waits.push_back({describe(read.getLoc()), countRuns(read)});
  for (memref::AllocOp workspace : function.getOps<memref::AllocOp>())
    cost.workspaceBytes += countBytes(workspace.getType());
}

FailureOr<std::vector<FunctionCost>>
tc::measure(ModuleOp module, const Chip &chip, ArrayRef<TcTensor> call,
            function_ref<LogicalResult(ModuleOp)> setSchedules) {
  auto run = [&](function_ref<void(PassManager &)> addPasses) {
    PassManager pm(module.getContext());
    addPasses(pm);
    return pm.run(module);
  };
  // Each call of a function has costs of its own.
  if (failed(run([&](PassManager &pm) {
        pm.addPass(createTCSetChip({chip.name.str()}));
        pm.addPass(createTCInline());
      })))
    return failure();

  SmallVector<func::FuncOp> functions;
  DenseMap<Operation *, FunctionCost> costs;
  std::deque<SourceOp> sources;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!function.isPublic() || function.isExternal())
      continue;
    functions.push_back(function);
    costs[function] = {function.getName().str(), &chip};
    countParameters(function, costs[function]);
    SmallVector<Operation *> ops = getHostOps(function);
    for (Operation &op : llvm::make_pointee_range(ops)) {
      if (op.hasTrait<OpTrait::ConstantLike>() || isHostFlow(&op))
        continue;
      auto matmul = dyn_cast<MatmulOp>(op);
      sources.push_back({sources.size(), op.getName().getStringRef(),
                         countUsefulFlops(&op),
                         (matmul && matmul.getAlgorithm() == "strassen") ||
                             isa<ConvTransposeOp, ConvWeightGradOp>(op),
                         AttentionWork::of(&op)});
      op.walk([&](Operation *nested) {
        nested->setLoc(OpaqueLoc::get(&sources.back(), nested->getLoc()));
      });
    }
  }
  if (failed(run([&](PassManager &pm) {
        buildLowerToTensorCorePipeline(pm, chip, Level::Groups);
        pm.addInstrumentation(std::make_unique<AfterBufferizing>(costs, call));
      })) ||
      (setSchedules && failed(setSchedules(module))) ||
      failed(run([](PassManager &pm) {
        addPassesBetween(pm, Level::Groups, Level::TC);
      })))
    return failure();

  std::deque<GroupRecord> records;
  module.walk([&](GroupOp op) {
    records.push_back({findSources(op), op.getScheduleAttr()});
    op->setLoc(OpaqueLoc::get(&records.back(), op.getLoc()));
  });
  if (failed(run([](PassManager &pm) {
        addPassesBetween(pm, Level::TC, Level::Tile);
      })))
    return failure();

  if (!call.empty())
    bindCall(functions.front(), call);
  SymbolTable symbols(module);
  std::vector<FunctionCost> result;
  for (func::FuncOp function : functions)
    countLaunches(function, symbols,
                  result.emplace_back(std::move(costs[function])));
  return result;
}
