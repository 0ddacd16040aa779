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
