//===- ScheduleTest.cpp - Choosing schedules, without IR ------------------===//

#include "tc/Dialect/TC/Transforms/Schedule.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/MLIRContext.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace mlir::tc;

static llvm::Expected<Schedule> complete(StringRef chip, int64_t size,
                                         const Schedule &given = {}) {
  MLIRContext context;
  MatmulProblem problem{1,     size, size, size, BFloat16Type::get(&context),
                        false, 1};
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
