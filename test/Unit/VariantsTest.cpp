//===- VariantsTest.cpp - Dynamic sizes against static ones ---------------===//

#include "tc/Dialect/TC/Scheduling/Variants.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/MLIRContext.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::tc;

namespace {
/// The chip, and N and K.
using Layer = std::tuple<const char *, std::pair<int64_t, int64_t>>;

class DynamicRows : public testing::TestWithParam<Layer> {
protected:
  void SetUp() override { context.loadDialect<tile::TileDialect>(); }

  MatmulProblem getProblem(int64_t m, bool isDynamic) {
    auto [n, k] = std::get<1>(GetParam());
    MatmulProblem problem{1,     m, n,        k, BFloat16Type::get(&context),
                          false, 1, isDynamic};
    problem.resultBytes = 2;
    problem.isSideDynamic = {isDynamic, false};
    return problem;
  }

  MLIRContext context;
  Chip chip = *llvm::cantFail(lookupChip(std::get<0>(GetParam())));
};
} // namespace

/// Sizes on both sides of the tiles' edges, and between them.
static SmallVector<int64_t> getRows() {
  SmallVector<int64_t> rows;
  for (int64_t m = 1; m < 100'000; m += 1 + m / 12)
    rows.push_back(m);
  for (int64_t m = 8; m <= 16384; m *= 2)
    rows.append({m, m + 1, m / 2 * 3, m / 2 * 3 + 1});
  return rows;
}

/// It prints the table of docs/performance.md.
TEST_P(DynamicRows, AreNearStaticOnes) {
  MatmulProblem guessed = getProblem(4096, /*isDynamic=*/true);
  ScheduleVariants variants =
      chooseVariants(guessed, chip, {}, {&MatmulProblem::m});
  ASSERT_FALSE(variants.ranges.empty());

  std::pair<double, int64_t> worst;
  for (int64_t m : getRows()) {
    MatmulProblem fixed = getProblem(m, /*isDynamic=*/false),
                  dynamic = getProblem(m, /*isDynamic=*/true);
    const ScheduleRange *range = llvm::find_if(
        variants.ranges, [&](ScheduleRange each) { return m <= each.last; });
    Schedule best = llvm::cantFail(completeSchedule(fixed, chip, {}));
    double clocks =
        estimate(dynamic, chip, variants.schedules[range->schedule]).clocks;
    worst = std::max(worst, {clocks / estimate(fixed, chip, best).clocks, m});
  }
  EXPECT_LE(worst.first, 1.15) << "M = " << worst.second;
  auto [n, k] = std::get<1>(GetParam());
  llvm::outs() << llvm::formatv(
      "| `{0}` | {1} | {2} | {3} | {4:F2}, at M = {5} |\n", chip.name, n, k,
      variants.schedules.size(), worst.first, worst.second);
  llvm::outs().flush();
}

INSTANTIATE_TEST_SUITE_P(
    Layers, DynamicRows,
    testing::Combine(testing::Values("sm_80", "sm_90a"),
                     testing::Values(std::pair<int64_t, int64_t>{4096, 4096},
                                     std::pair<int64_t, int64_t>{14336, 4096},
                                     std::pair<int64_t, int64_t>{4096, 14336},
                                     std::pair<int64_t, int64_t>{1024, 4096},
                                     std::pair<int64_t, int64_t>{768, 768},
                                     std::pair<int64_t, int64_t>{64, 64})));
