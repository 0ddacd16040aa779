//===- Variants.cpp - A GEMM of a dynamic size ----------------------------===//

#include "tc/Dialect/TC/Strategies/Gemm/Variants.h"

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"
#include "tc/Dialect/TC/Scheduling/Variants.h"
#include "tc/Dialect/TC/Utils/Sizes.h"

using namespace mlir;
using namespace mlir::tc;

/// The constant factor of a product, such as the pixels of a batch of images.
static int64_t getUnit(Value size) {
  int64_t unit = 1;
  for (auto product = size.getDefiningOp<arith::MulIOp>(); product;
       product = product.getLhs().getDefiningOp<arith::MulIOp>())
    unit =
        std::min(unit * std::clamp<int64_t>(
                            getConstantIntValue(product.getRhs()).value_or(1),
                            1, tile::kMaxExtent),
                 tile::kMaxExtent);
  return unit;
}

Variants tc::specializeGemm(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  Schedule given = Schedule::of(group.getScheduleAttr());
  if (group.getSizes().empty() || given.tile || given.warps ||
      gemm.isDepthwise())
    return {};
  ScratchBuilder b(group);
  GemmSpace space(b, gemm);
  auto [m, n] = space.getAxes();
  SmallVector<unsigned> dims{m, n};
  llvm::append_range(dims, space.getBatches());
  dims.push_back(gemm.getDepthDim());
  llvm::erase_if(dims, [&](unsigned dim) {
    return getConstantIntValue(space.sizes[dim]).has_value();
  });
  if (dims.empty() || dims.front() == gemm.getDepthDim())
    return {};
  // The tile of a swept dimension decides how many launches there are, and the
  // kernel of a grouped convolution has another N than its group.
  unsigned dim = dims.front();
  if (GemmDims(gemm, GroupDims(group)).swept.contains(dim) ||
      (gemm.getWindow() && dim == n))
    return {};

  MatmulProblem problem = getMatmulProblem(gemm);
  // Where M has the positions of all images, the group has only their number.
  std::optional<unsigned> images = gemm.getImageDim();
  unsigned own = images && !llvm::is_contained(space.order, *images) && dim == m
                     ? *images
                     : dim;
  Value value = space.sizes[own];
  DynamicSize size{.field = dim == m   ? &MatmulProblem::m
                            : dim == n ? &MatmulProblem::n
                                       : &MatmulProblem::batch,
                   .unit = getUnit(value),
                   .bound = getUpperBound(value),
                   .hasCompany = dims.size() > 1};
  if (own != dim)
    size.scale = getUnit(space.sizes[m]) / size.unit;
  if (problem.batch <= 0 || problem.m <= 0 || problem.n <= 0 || problem.k <= 0)
    return {};
  if (dim != m && dim != n)
    size.scale = std::max<int64_t>(problem.batch / guessSize(value), 1);

  ScheduleVariants chosen =
      chooseVariants(problem, getDeviceChip(group), given, size);
  Variants variants{own};
  for (auto [last, index] : chosen.ranges)
    variants.ranges.push_back(
        {last, chosen.schedules[index].getAttr(group.getContext())});
  return variants;
}
