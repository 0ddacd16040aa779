//===- LayoutTest.cpp - Layouts, warp tilings and roles -------------------===//

#include "tc/Dialect/Tile/Utils/Layouts.h"
#include "tc/Dialect/Tile/Utils/Roles.h"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>
#include <set>

using namespace mlir;
using namespace mlir::tile;
using enum Owner;

namespace {
class LayoutTest : public testing::Test {
protected:
  LayoutTest() { context.loadDialect<TileDialect>(); }

  int64_t pick(std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// The digits of a random layout for 4 warps, in which nothing is held twice.
  std::array<SmallVector<Digit>, 2> drawDigits() {
    std::array<SmallVector<Digit>, 2> digits;
    auto deal = [&](Owner owner, std::initializer_list<int64_t> sizes) {
      int64_t stride = 1;
      for (int64_t size : sizes) {
        SmallVector<Digit> &side = digits[pick({0, 1})];
        side.insert(side.begin() + random() % (side.size() + 1),
                    {size, owner, stride});
        stride *= size;
      }
    };
    int64_t low = pick({1, 2, 4, 8});
    deal(Register, {pick({1, 2, 4}), pick({1, 2, 3}), pick({1, 2, 5})});
    deal(Lane, {low, 32 / low});
    deal(Warp, {2, 2});
    return digits;
  }

  LayoutAttr drawLayout() {
    auto [rows, columns] = drawDigits();
    return LayoutAttr::getNormalized(&context, rows, columns);
  }

  BufferType getBuffer(Coord shape, int minor, int64_t swizzle) {
    return BufferType::get(
        &context, shape[0], shape[1], f16,
        SharedAttr::get(&context, minor, swizzle, tc::kVectorBytes));
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  Type f16 = Float16Type::get(&context);
  const tc::Chip &ampere = *llvm::cantFail(tc::lookupChip("sm_80"));
  const tc::Chip &hopper = *llvm::cantFail(tc::lookupChip("sm_90a"));
  std::mt19937 random{2024}; // NOLINT(bugprone-random-generator-seed)
};
} // namespace

static void forEachRegister(
    LayoutAttr layout, int64_t warps,
    function_ref<void(int64_t reg, int64_t lane, int64_t warp)> visit) {
  for (int64_t warp : llvm::seq(warps))
    for (int64_t lane : llvm::seq(tc::kLanesPerWarp))
      for (int64_t reg : llvm::seq(layout.getCount(Register)))
        visit(reg, lane, warp);
}

/// Whether `layout` has every element of `shape`, in exactly `copies` places.
static bool holds(LayoutAttr layout, Coord shape, int64_t warps,
                  int64_t copies) {
  std::vector<int64_t> places(shape[0] * shape[1]);
  forEachRegister(layout, warps, [&](int64_t reg, int64_t lane, int64_t warp) {
    auto [row, column] = layout.getCoord(reg, lane, warp);
    ++places.at(row * shape[1] + column);
  });
  return layout.getShape() == shape &&
         llvm::count(places, copies) == std::ssize(places);
}

TEST_F(LayoutTest, EveryElementHasOnePlace) {
  for (int trial = 0; trial < 100; ++trial) {
    LayoutAttr layout = drawLayout();
    EXPECT_TRUE(holds(layout, layout.getShape(), 4, 1)) << trial;
    for (int64_t reg : llvm::seq(layout.getCount(Register)))
      EXPECT_EQ(layout.getRegister(layout.getCoord(reg)), reg);
  }
}

TEST_F(LayoutTest, NormalizingMovesNothing) {
  for (int trial = 0; trial < 100; ++trial) {
    auto [rows, columns] = drawDigits();
    LayoutAttr raw = LayoutAttr::get(&context, rows, columns);
    LayoutAttr normal = LayoutAttr::getNormalized(&context, rows, columns);
    forEachRegister(raw, 4, [&](int64_t reg, int64_t lane, int64_t warp) {
      // The coordinate is also the sum of a register's part and a thread's.
      ASSERT_EQ(raw.getCoord(reg, lane, warp),
                normal.getCoord(reg) + normal.getCoord(0, lane, warp));
    });
  }
}

TEST_F(LayoutTest, ThreadsKeepTheirElementsInASlice) {
  int sliced = 0, refused = 0;
  for (int trial = 0; trial < 400; ++trial) {
    LayoutAttr whole = drawLayout();
    Coord shape = whole.getShape(), origin;
    for (int dim : {0, 1}) {
      int64_t pieces = std::gcd(shape[dim], pick({1, 1, 2, 3, 4, 5}));
      shape[dim] /= pieces;
      origin[dim] = shape[dim] * (pieces - 1);
    }
    LayoutAttr piece = whole.slice(shape);
    refused += !piece;
    if (!piece || piece == whole)
      continue;
    ++sliced;
    EXPECT_TRUE(holds(piece, shape, 4, 1)) << trial;
    forEachRegister(piece, 4, [&](int64_t reg, int64_t lane, int64_t warp) {
      int64_t source = whole.getRegister(origin + piece.getCoord(reg));
      ASSERT_EQ(whole.getCoord(source, lane, warp),
                origin + piece.getCoord(reg, lane, warp));
    });
  }
  EXPECT_GT(sliced, 20);
  EXPECT_GT(refused, 20);
}

TEST_F(LayoutTest, CoalescedLayoutsCoverAnyShape) {
  for (int trial = 0; trial < 100; ++trial) {
    Coord shape{pick({1, 3, 8, 24, 64}), pick({1, 5, 16, 104, 256})};
    int64_t vector = pick({1, 2, 8}), warps = pick({1, 3, 4});
    LayoutAttr layout = getCoalescedLayout(&context, shape, vector, warps);
    int64_t holders = layout.getCount(Lane) * layout.getCount(Warp);
    EXPECT_TRUE(holds(layout, shape, warps, 32 * warps / holders)) << trial;
    if (shape[1] == 256) {
      EXPECT_EQ(layout.getVectorWidth(1) % vector, 0);
      EXPECT_EQ(layout.getCoord(0, 31), (Coord{0, 31 * vector}));
    }
  }
}

// The PTX manual's "Matrix Fragments for mma.m16n8k16 with floating point
// type".
TEST_F(LayoutTest, FragmentsOfMmaSync) {
  WarpTiling tiling(ampere, {1, 1}, f16);
  LayoutAttr a =
      tiling.getOperandLayout(0, RankedTensorType::get({16, 16}, f16));
  LayoutAttr b =
      tiling.getOperandLayout(1, RankedTensorType::get({16, 8}, f16));
  LayoutAttr c = tiling.getAccumulatorLayout(&context, {16, 8});
  for (int64_t lane : llvm::seq(tc::kLanesPerWarp)) {
    int64_t group = lane >> 2, first = lane % 4 * 2;
    for (int64_t i = 0; i < 8; ++i) {
      bool isUpper = i < 2 || (i >= 4 && i < 6);
      EXPECT_EQ(a.getCoord(i, lane),
                (Coord{group + (isUpper ? 0 : 8),
                       first + (i & 1) + (i < 4 ? 0 : 8)}));
    }
    for (int64_t i = 0; i < 4; ++i) {
      EXPECT_EQ(b.getCoord(i, lane),
                (Coord{first + (i & 1) + (i < 2 ? 0 : 8), group}));
      EXPECT_EQ(c.getCoord(i, lane),
                (Coord{group + (i < 2 ? 0 : 8), first + (i & 1)}));
    }
  }
}

TEST_F(LayoutTest, AWarpgroupHoldsOneRunOfColumns) {
  LayoutAttr layout =
      WarpTiling(hopper, {4, 2}, f16).getAccumulatorLayout(&context, {64, 208});
  forEachRegister(layout, 8, [&](int64_t reg, int64_t lane, int64_t warp) {
    ASSERT_EQ(layout.getCoord(reg, lane, warp),
              (Coord{warp % 4 * 16 + reg / 2 % 2 * 8 + lane / 4,
                     warp / 4 * 104 + reg / 4 * 8 + lane % 4 * 2 + reg % 2}));
  });
}

TEST_F(LayoutTest, EachWarpHasTheOperandsOfItsAccumulator) {
  for (int trial = 0; trial < 20; ++trial) {
    Coord warps{pick({1, 2, 3}), pick({1, 2})};
    int64_t m = 16 * warps[0] * pick({1, 3}),
            n = 8 * warps[1] * pick({1, 2, 5});
    int64_t k = pick({16, 48}), count = warps[0] * warps[1];
    WarpTiling tiling(ampere, warps, f16);
    std::array operands{
        tiling.getOperandLayout(0, RankedTensorType::get({m, k}, f16)),
        tiling.getOperandLayout(1, RankedTensorType::get({k, n}, f16))};
    LayoutAttr acc = tiling.getAccumulatorLayout(&context, {m, n});
    EXPECT_TRUE(holds(acc, {m, n}, count, 1));
    EXPECT_TRUE(holds(operands[0], {m, k}, count, warps[1]));
    EXPECT_TRUE(holds(operands[1], {k, n}, count, warps[0]));
    auto getShares = [&](LayoutAttr layout, int dim) {
      std::map<int64_t, std::set<int64_t>> shares;
      forEachRegister(
          layout, count, [&](int64_t reg, int64_t lane, int64_t warp) {
            shares[warp].insert(layout.getCoord(reg, lane, warp)[dim]);
          });
      return shares;
    };
    for (int dim : {0, 1})
      EXPECT_EQ(getShares(operands[dim], dim), getShares(acc, dim));
  }
}

TEST_F(LayoutTest, ATilingNamesItsLimit) {
  auto check = [&](const tc::Chip &chip, Coord warps, Coord shape) {
    return llvm::toString(WarpTiling(chip, warps, f16).check(shape));
  };
  auto says = [](StringRef message, StringRef part) {
    return message.contains(part);
  };
  EXPECT_EQ(check(ampere, {2, 4}, {128, 256}), "");
  EXPECT_EQ(check(hopper, {8, 1}, {128, 256}), "");
  EXPECT_EQ(check(hopper, {8, 1}, {128, 208}), "");
  EXPECT_PRED2(says, check(hopper, {2, 2}, {128, 128}),
               "a multiple of 4 warps along M");
  EXPECT_PRED2(says, check(ampere, {2, 2}, {48, 128}), "M is 48");
  EXPECT_PRED2(says, check(ampere, {2, 2}, {64, 24}), "N is 24");
  EXPECT_PRED2(says, check(hopper, {4, 1}, {64, 264}), "wgmma's limit is 256");
  EXPECT_PRED2(says, check(hopper, {32, 1}, {512, 8}), "would have 36 warps");
  EXPECT_PRED2(says, check(ampere, {2, 2}, {128, 256}), "needs 256 registers");
  // Enough after setmaxnreg, but not at the launch.
  EXPECT_PRED2(says, check(hopper, {12, 1}, {192, 256}), "needs 128 registers");
}

TEST_F(LayoutTest, RolesNeverOvercommitTheRegisters) {
  for (int64_t warps = 1; warps <= 28; ++warps) {
    EXPECT_EQ(RolePlan::get(ampere, warps).getBlockWarps(), warps);
    RolePlan plan = RolePlan::get(hopper, warps);
    int64_t block = plan.getBlockWarps(),
            launch = tc::getLaunchRegisters(block);
    EXPECT_GT(plan.producerWarps, 0);
    EXPECT_GE(plan.computeRegisters, launch);
    EXPECT_LE(plan.computeRegisters, tc::kMaxRegistersPerThread);
    EXPECT_LE(warps * plan.computeRegisters +
                  plan.producerWarps * plan.producerRegisters,
              block * launch);
    EXPECT_LE(block * launch * 32, 65536);
  }
  EXPECT_EQ(RolePlan::get(hopper, 8).computeRegisters, 232);
  EXPECT_EQ(RolePlan::get(hopper, 8).producerRegisters, 40);
}

TEST_F(LayoutTest, SwizzlesPermuteABufferAndSpreadItsBanks) {
  for (int64_t swizzle : {16, 32, 64, 128}) {
    BufferType buffer = getBuffer({24, 128}, 1, swizzle);
    std::set<int64_t> offsets;
    for (int64_t column = 0; column < 128; ++column) {
      std::set<int64_t> banks;
      for (int64_t row = 0; row < 24; ++row) {
        int64_t offset = buffer.getOffset({row, column});
        EXPECT_EQ(offset, buffer.transpose().getOffset({column, row}));
        EXPECT_EQ(offset % 16, column * 2 % 16);
        offsets.insert(offset);
        // One phase of ldmatrix reads 16 bytes from each of 8 rows.
        if (row >= 8 && row < 16)
          banks.insert(offset / 16 % 8);
      }
      EXPECT_EQ(banks.size(), 8u) << swizzle;
    }
    EXPECT_EQ(offsets.size(), 24u * 128);
    EXPECT_EQ(*offsets.rbegin(), buffer.getBytes() - 2);
  }
}

// The chunk that comes first in each of 8 rows, as TMA writes them.
TEST_F(LayoutTest, SwizzlesAreThoseOfTma) {
  std::map<int64_t, std::array<int64_t, 8>> firstChunks{
      {32, {0, 0, 0, 0, 1, 1, 1, 1}},
      {64, {0, 0, 1, 1, 2, 2, 3, 3}},
      {128, {0, 1, 2, 3, 4, 5, 6, 7}}};
  for (auto [swizzle, chunks] : firstChunks)
    for (int64_t row = 0; row < 8; ++row)
      EXPECT_EQ(
          getBuffer({8, 64}, 1, swizzle).getOffset({row, 8 * chunks[row]}),
          row * swizzle);
}
