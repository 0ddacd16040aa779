//===- ScheduleTest.cpp - Choosing schedules, without IR ------------------===//

#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/MLIRContext.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::tc;

static llvm::Expected<Schedule> complete(StringRef chip, int64_t size,
                                         const Schedule &given = {}) {
  MLIRContext context;
  context.loadDialect<tile::TileDialect>();
  MatmulProblem problem{1,     size, size, size, BFloat16Type::get(&context),
                        false, 1};
  problem.resultBytes = 2;
  return completeSchedule(problem, *llvm::cantFail(lookupChip(chip)), given);
}

TEST(Schedule, LargeSquareOnHopperIsTheFirstKernel) {
  Schedule schedule = llvm::cantFail(complete("sm_90a", 4096));
  EXPECT_EQ(*schedule.tile, (std::array<int64_t, 3>{128, 256, 64}));
  EXPECT_EQ(*schedule.stages, 4);
  EXPECT_EQ(*schedule.warps, (std::array<int64_t, 2>{8, 1}));
  EXPECT_EQ(*schedule.cluster, (std::array<int64_t, 2>{2, 1}));
}

TEST(Schedule, SmallerSquaresStillFillTheChip) {
  for (int64_t size : {1024, 2048, 3072}) {
    auto [m, n, k] = *llvm::cantFail(complete("sm_90a", size)).tile;
    int64_t tiles =
        llvm::divideCeilSigned(size, m) * llvm::divideCeilSigned(size, n);
    EXPECT_GE(tiles * 100 / (llvm::divideCeilSigned<int64_t>(tiles, 132) * 132),
              90)
        << size;
  }
}

TEST(Schedule, GivenFieldsAreKept) {
  Schedule schedule =
      llvm::cantFail(complete("sm_86", 4096, {.stages = 7, .band = 2}));
  EXPECT_EQ(*schedule.stages, 7);
  EXPECT_EQ(*schedule.band, 2);
  auto [m, n, k] = *schedule.tile;
  EXPECT_LE(7 * (m + n) * k * 2, 99 * 1024);
}

TEST(Schedule, AnImpossibleOneNamesTheLimit) {
  std::string message = llvm::toString(
      complete("sm_90a", 4096, {.tile = {{128, 256, 64}}, .stages = 5})
          .takeError());
  EXPECT_NE(message.find("232448 bytes"), std::string::npos) << message;
}

namespace {
class Choice : public testing::Test {
protected:
  MatmulProblem getProblem(int64_t m, int64_t n, int64_t k) {
    MatmulProblem problem{1, m, n, k, BFloat16Type::get(&context), false, 1};
    problem.resultBytes = 2;
    return problem;
  }
  Schedule choose(const MatmulProblem &problem, const Schedule &given = {}) {
    return llvm::cantFail(completeSchedule(problem, chip, given));
  }

  void SetUp() override { context.loadDialect<tile::TileDialect>(); }

  MLIRContext context;
  Chip chip = *llvm::cantFail(lookupChip("sm_90a"));
};
} // namespace

TEST_F(Choice, FewRowsAreSwappedAndFewTilesSplit) {
  Schedule schedule = choose(getProblem(1, 4096, 4096));
  EXPECT_TRUE(schedule.isSwapped());
  EXPECT_EQ((*schedule.tile)[0], 8);
  EXPECT_GT(schedule.getNumPartials(), 1);
  EXPECT_EQ(schedule.evict, (std::array<int64_t, 3>{1, -1, 0}));
}

TEST_F(Choice, PingpongHidesALongEpilogue) {
  MatmulProblem problem = getProblem(8192, 4096, 1024);
  EXPECT_EQ(choose(problem).getNumConsumers(), 1);
  problem.epilogueInstructions = 24;
  EXPECT_EQ(choose(problem).getNumConsumers(), 2);
}

TEST_F(Choice, APoorLastWaveIsSplit) {
  MatmulProblem problem = getProblem(5120, 1024, 32768);
  Schedule schedule = choose(problem);
  EXPECT_GT(schedule.tail.value_or(0), 0);
  EXPECT_GT(estimate(problem, chip, schedule).waveEfficiency, 0.9);
}

TEST_F(Choice, AGivenTileTurnsOffSwapPingpongAndSplitK) {
  Schedule schedule =
      choose(getProblem(1, 4096, 4096), {.tile = {{64, 64, 64}}});
  EXPECT_FALSE(schedule.swap || schedule.pingpong || schedule.split ||
               schedule.tail);
}

TEST_F(Choice, NoClusterOutgrowsASmallDevice) {
  for (int64_t count : {1, 2, 3, 4, 7}) {
    chip.card.multiprocessors = count;
    for (const Schedule &schedule :
         llvm::cantFail(rankSchedules(getProblem(8, 64, 65536), chip, {}))) {
      EXPECT_LE(llvm::product_of(*schedule.cluster), count);
      EXPECT_TRUE(schedule.getNumPartials() <= count ||
                  schedule.getNumPartials() > chip.maxClusterSize);
    }
  }
}

TEST_F(Choice, EveryRankedScheduleIsChosenAgainFromItself) {
  context.loadDialect<TCDialect>();
  for (const Chip &other : getChips()) {
    for (int64_t m : {3, 200, 5120}) {
      MatmulProblem problem = getProblem(m, 1024, 8192);
      problem.operand = Float16Type::get(&context);
      for (const Schedule &schedule :
           llvm::cantFail(rankSchedules(problem, other, {}))) {
        ScheduleAttr attribute = schedule.getAttr(&context);
        EXPECT_EQ(llvm::cantFail(
                      completeSchedule(problem, other, Schedule::of(attribute)))
                      .getAttr(&context),
                  attribute);
      }
    }
  }
}

static std::string getError(llvm::Expected<Schedule> schedule) {
  return llvm::toString(schedule.takeError());
}

/// B is dequantised from int4, with a scale for each column.
static void quantizeWeights(MatmulProblem &problem) {
  problem.hasPrologue[1] = true;
  problem.prologueInputs[1] = {{.bits = 4}, {.bits = 16, .spansK = false}};
  problem.prologueInstructions[1] = 3;
}

TEST_F(Choice, PrologueInputsMoveAtTheirOwnWidth) {
  MatmulProblem dense = getProblem(8, 8192, 8192), packed = dense;
  quantizeWeights(packed);
  EXPECT_EQ(getOperandBytes(packed)[1], 8192 * 8192 / 2 + 8192 * 2);
  EXPECT_LT(estimate(packed, chip, choose(packed)).clocks,
            estimate(dense, chip, choose(dense)).clocks * 0.75);

  chip = *llvm::cantFail(lookupChip("sm_80"));
  Schedule schedule = choose(packed, {.tile = {{128, 128, 64}}, .stages = 4});
  EXPECT_EQ(KernelMemory(packed, chip, schedule).getBytes(),
            4 * (128 * 64 * 2 + 128 * 64 / 2));
}

TEST_F(Choice, AComputedOperandIsTheOneThatWgmmaTakesFromRegisters) {
  MatmulProblem problem = getProblem(4096, 4096, 4096);
  quantizeWeights(problem);
  EXPECT_TRUE(choose(problem).isSwapped());

  // As the second operand, it needs a buffer.
  Schedule given{.tile = {{128, 128, 64}}, .stages = 2};
  Schedule direct = choose(problem, given);
  given.swap = true;
  EXPECT_EQ(KernelMemory(problem, chip, direct).countStages(32, 0, 112 << 10),
            4);
  EXPECT_EQ(KernelMemory(problem, chip, choose(problem, given))
                .countStages(32, 0, 112 << 10),
            5);
}

TEST_F(Choice, ALongPrologueIsTheLimit) {
  MatmulProblem problem = getProblem(4096, 4096, 4096);
  chip = *llvm::cantFail(lookupChip("sm_80"));
  quantizeWeights(problem);
  problem.prologueInstructions[1] = 100;
  EXPECT_EQ(estimate(problem, chip, choose(problem)).limit, "its prologue");
}

TEST_F(Choice, PackedRowsAreWholeVectors) {
  MatmulProblem problem = getProblem(64, 64, 16);
  quantizeWeights(problem);
  EXPECT_EQ((*choose(problem).tile)[2], 32);
  EXPECT_EQ(getError(completeSchedule(problem, chip, {.tile = {{64, 64, 16}}})),
            "the tile's K is 16, but must be a multiple of 32");
}

TEST_F(Choice, TilesCoverWhatTheEpilogueNeedsWhole) {
  for (StringRef name : {"sm_80", "sm_90a"}) {
    chip = *llvm::cantFail(lookupChip(name));
    for (int dim : {0, 1}) {
      for (int64_t size : {10, 200, 256, 500}) {
        MatmulProblem problem = getProblem(64, 64, 16384);
        (dim == 0 ? problem.m : problem.n) = size;
        problem.needsWhole[dim] = problem.reduces[dim] = true;
        // Otherwise the sum of split-K partials could cover it instead.
        problem.mayAddLaunches = false;
        for (const Schedule &schedule :
             llvm::cantFail(rankSchedules(problem, chip, {}))) {
          EXPECT_GE((*schedule.tile)[dim], size);
          EXPECT_EQ(schedule.getNumPartials(), 1);
        }
      }
    }
  }
}

TEST_F(Choice, ARowThatNoTileCoversHasNoSchedule) {
  MatmulProblem problem = getProblem(4096, 4096, 4096);
  problem.needsWhole[1] = true;
  EXPECT_EQ(getError(completeSchedule(problem, chip, {})),
            "the epilogue needs all 4096 elements along N in one tile, but the "
            "tile's N is 1024");
}

TEST_F(Choice, AReducingEpilogueRefusesSplitK) {
  MatmulProblem problem = getProblem(64, 64, 16384);
  problem.reduces[1] = true;
  EXPECT_EQ(choose(problem).getNumPartials(), 1);
  EXPECT_NE(getError(completeSchedule(problem, chip, {.split = 2}))
                .find("drop split"),
            std::string::npos);
}

TEST_F(Choice, TheSumOfThePartialsCanCoverARow) {
  MatmulProblem problem = getProblem(64, 4096, 16384);
  problem.needsWhole[1] = problem.reduces[1] = true;
  // A cluster finishes its tile in pieces, and so does a tail.
  EXPECT_TRUE(finishesInSum(chip, choose(problem, {.split = 16})));
  for (Schedule given :
       {Schedule{.split = 2},
        Schedule{.tile = {{64, 64, 64}}, .split = 16, .tail = 1}})
    EXPECT_NE(
        getError(completeSchedule(problem, chip, given)).find("drop split"),
        std::string::npos);
  problem.n = 16385;
  EXPECT_NE(getError(completeSchedule(problem, chip, {.split = 16})), "");
}

TEST_F(Choice, ACoveredRowSavesALaunch) {
  MatmulProblem problem = getProblem(2048, 256, 256);
  EXPECT_LT((*choose(problem).tile)[1], 256);
  problem.reduces[1] = true;
  EXPECT_EQ((*choose(problem).tile)[1], 256);
}

TEST_F(Choice, AReductionAcrossWarpsTakesABuffer) {
  MatmulProblem problem = getProblem(128, 128, 4096);
  problem.resultBytes = 0;
  Schedule schedule = choose(
      problem, {.tile = {{128, 128, 64}}, .stages = 4, .warps = {{8, 1}}});
  auto getBytes = [&](std::array<bool, 2> reduces) {
    problem.reduces = reduces;
    return KernelMemory(problem, chip, schedule).getBytes();
  };
  constexpr int64_t kRing = 4 * 2 * 128 * 64 * 2;
  EXPECT_EQ(getBytes({false, true}), kRing + 4 * 16);
  EXPECT_EQ(getBytes({true, false}),
            kRing + tile::kBufferAlignment + 8 * 128 * 4);
}

TEST_F(Choice, FurtherResultsAreWrittenToo) {
  MatmulProblem one = getProblem(8192, 8192, 64), two = one;
  two.moreResultBytes = {4};
  EXPECT_EQ(getOperandBytes(two)[2], 3 * getOperandBytes(one)[2]);
  EXPECT_GT(estimate(two, chip, choose(two)).clocks,
            2 * estimate(one, chip, choose(one)).clocks);
}

TEST_F(Choice, OnlyTmaMakesAKernelPersistent) {
  MatmulProblem problem = getProblem(4096, 4096, 4096);
  Schedule schedule = choose(problem);
  EXPECT_TRUE(KernelMemory(problem, chip, schedule).isPersistent());
  problem.readers = {tile::Engine::Async, tile::Engine::Async};
  EXPECT_FALSE(KernelMemory(problem, chip, schedule).isPersistent());
}
