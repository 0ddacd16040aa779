//===- Concatenation.cpp - Products that share only A ---------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Concatenation.h"

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Support/Error.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::tc;

//===----------------------------------------------------------------------===//
// What one kernel can hold
//===----------------------------------------------------------------------===//

static llvm::Error checkOperands(const Gemm &gemm, const GroupDims &dims) {
  GroupOp group = gemm.getGroup();
  ContractOp first = gemm.front();
  if (group.getPrimitives().size() != gemm.getContractions().size() ||
      !llvm::all_of(llvm::seq(gemm.getNumOperands()),
                    [&](unsigned index) { return gemm.getElement(index); }))
    return makeError("GEMMs of different columns share a kernel only without "
                     "prologues, and with elementwise epilogues");

  DimSet taken = dims.of(first.getLhs());
  for (ContractOp each : gemm.getContractions()) {
    DimSet own = dims.of(each.getRhs()) - DimSet{gemm.getDepthDim()};
    if (each.getLhs() != first.getLhs() ||
        each->getAttrDictionary() != first->getAttrDictionary() ||
        each.getRhs().getType() != first.getRhs().getType() ||
        own.size() != 1 || taken.meets(own) ||
        llvm::any_of(dims.of(each.getRhs()).list(), [&](unsigned dim) {
          return group.getStaticSizes()[dim] < 1;
        }))
      return makeError("GEMMs of different columns share a kernel only if they "
                       "share A, and each B is a matrix of static shape");
    taken |= own;
  }
  return llvm::Error::success();
}

llvm::Error tc::checkConcatenation(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  GroupDims dims(group);
  if (llvm::Error error = checkOperands(gemm, dims))
    return error;

  auto hasResult = [&](ContractOp each) {
    return llvm::any_of(llvm::seq(group.getNumOutputs()), [&](unsigned result) {
      return dims.ofResult(result) == dims.of(each.getResult()) &&
             getMinorDim(group, group.getIns().size() + result) ==
                 gemm.getProduct(each).getColumnDim() &&
             group.getYielded()[result].getType() ==
                 group.getYielded().front().getType();
    });
  };
  if (group.getNumOutputs() != gemm.getContractions().size() ||
      !llvm::all_of(gemm.getContractions(), hasResult))
    return makeError("GEMMs of different columns share a kernel only if each "
                     "has one row-major result, and all are of one type");

  // Alone, each of them could fetch such an input during its K loop.
  DimSet shared = dims.of(gemm.front().getLhs());
  for (BlockArgument element : group.getBody()->getArguments())
    if (!isFetched(element) && dims.of(element).meets(shared) &&
        !shared.contains(dims.of(element)))
      return makeError("GEMMs of different columns share a kernel only if no "
                       "epilogue reads a tensor as large as its result");
  return llvm::Error::success();
}

unsigned tc::getResultOf(const Gemm &product) {
  GroupOp group = product.getGroup();
  unsigned result = 0, columns = product.getColumnDim();
  while (!group.getResultMap(result).isFunctionOfDim(columns))
    ++result;
  return result;
}

//===----------------------------------------------------------------------===//
// What it costs
//===----------------------------------------------------------------------===//

llvm::Expected<double> tc::estimateConcatenation(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  MatmulProblem problem = guessMatmulProblem(gemm), alone = problem;
  llvm::Expected<double> together = estimateBestClocks(gemm, problem);
  if (!together)
    return together;

  alone.widths.clear();
  alone.mayAddLaunches = !wantsFewestLaunches(group);
  double apart = 0;
  for (int64_t width : problem.widths) {
    alone.n = width;
    llvm::Expected<double> clocks = estimateBestClocks(gemm, alone);
    if (!clocks)
      return clocks;
    apart += *clocks;
  }
  // The fusion rule itself credits each merge with a launch and a read of A.
  double credited =
      kLaunchLatency + kLoadLatency +
      getMemoryClocks(getDeviceChip(group),
                      guessBytes(group, gemm.getElement(0).getArgNumber()));
  return std::max(*together - apart +
                      credited * static_cast<double>(problem.widths.size() - 1),
                  0.0);
}

//===----------------------------------------------------------------------===//
// Strides
//===----------------------------------------------------------------------===//

/// Whether the Bs are all aligned and in one order, and the results are all
/// row-major and equally aligned.
static bool lieAlike(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  ScratchBuilder b(group);
  KernelSpace space(b, group);
  unsigned k = gemm.getDepthDim();
  SmallVector<std::pair<bool, int64_t>> layouts;
  for (ContractOp each : gemm.getContractions()) {
    Gemm product = gemm.getProduct(each);
    unsigned n = product.getColumnDim(),
             result = group.getIns().size() + getResultOf(product);
    const Strided &rhs = space.arrays[product.getElement(1).getArgNumber()],
                  &into = space.arrays[result];
    std::optional<size_t> minor = rhs.getContiguousDim();
    if (!minor || into.getContiguousDim() != n ||
        Alignment::of(rhs.getRowStarts(*minor), rhs.getElementBytes()).proven <
            kVectorBytes)
      return false;
    SmallVector<Value> counts = into.getRowStarts(n);
    counts.push_back(into.sizes[n]);
    layouts.emplace_back(
        *minor == k, Alignment::of(counts, into.getElementBytes()).possible);
  }
  return llvm::all_equal(layouts);
}

void tc::separateUnlikeProducts(GroupOp group) {
  Gemm gemm(group);
  if (!gemm.isConcatenated() || llvm::errorToBool(checkConcatenation(gemm)) ||
      lieAlike(gemm))
    return;
  emitRemark(group.getLoc(),
             "products that share A take a launch each, because "
             "their Bs or their results lie differently");
  ImplicitLocOpBuilder b(group.getLoc(), group);
  for (unsigned result : llvm::seq(group.getNumOutputs())) {
    SetVector<Value> needed = getBackwardSlice(group.getYielded()[result]);
    GroupOp own = createGroup(
        b, TypeRange(), group.getInto()[result], group.getResultMap(result),
        group.getMixedSizes(), getInputs(group), [&](ValueRange elements) {
          IRMapping mapping;
          mapping.map(group.getBody()->getArguments(), elements);
          for (auto [element, old] :
               llvm::zip(elements, group.getBody()->getArguments()))
            Value(element).setType(old.getType());
          for (Operation &member : group.getBody()->without_terminator())
            if (llvm::any_of(member.getResults(), [&](Value value) {
                  return needed.contains(value);
                }))
              b.clone(member, mapping);
          return SmallVector<Value>{
              mapping.lookupOrDefault(group.getYielded()[result])};
        });
    own.setScheduleAttr(group.getScheduleAttr());
    simplify(own);
  }
  group.erase();
}
