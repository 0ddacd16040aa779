//===- FftPlanTest.cpp - Planning Fourier transforms, without IR ----------===//

#include "tc/Dialect/TC/Algorithms/Fft/Codelet.h"
#include "tc/Dialect/TC/Algorithms/Fft/Plan.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static const Chip &chip(StringRef name) {
  return *llvm::cantFail(lookupChip(name));
}

static Problem rows(int64_t length, int64_t batch = 2048) {
  return {{batch, length}, {{1, length}}, 1, 1};
}

static Problem columns(int64_t length, int64_t batch) {
  return {{length, batch}, {{0, length}}, 1, 1};
}

static Plan plan(const Problem &problem, StringRef name = "sm_90a",
                 const Choice &given = {}) {
  return llvm::cantFail(makePlan(problem, chip(name), given));
}

static std::string refusal(const Problem &problem, const Choice &given,
                           StringRef name = "sm_90a") {
  return llvm::toString(makePlan(problem, chip(name), given).takeError());
}

TEST(FftCodelet, EachRadixIsItsTransform) {
  for (int64_t radix = 2; radix <= 32; ++radix) {
    const Codelet &codelet = Codelet::get(radix);
    // An impulse in each part of each input in turn.
    for (int64_t impulse = 0; impulse < 2 * radix; ++impulse) {
      std::vector<double> values(2 * radix);
      values[impulse] = 1;
      for (Codelet::Step step : codelet.steps)
        values.push_back(values[step.term] + step.factor * values[step.scaled]);
      for (int64_t k = 0; k < radix; ++k) {
        Root exact = computeRoot(impulse / 2 * k, radix) *
                     (impulse % 2 ? Root(0, 1) : Root(1));
        Root actual(values[codelet.outputs[2 * k]],
                    values[codelet.outputs[2 * k + 1]]);
        EXPECT_LT(std::abs(actual - exact), 1e-15) << radix;
      }
    }
  }
}

TEST(FftCodelet, NoStepIsOnlyAProduct) {
  EXPECT_EQ(Codelet::get(8).steps.size(), 52u);
  EXPECT_EQ(Codelet::get(16).steps.size(), 144u);
  EXPECT_LE(Codelet::get(32).steps.size(), 376u);
}

TEST(FftRadices, EachSetMultipliesToTheLength) {
  for (bool tensorCores : {false, true}) {
    for (int64_t length : {2, 31, 961, 6000, 14000, 16384}) {
      SmallVector<Factors> sets = getRadixSets(length, tensorCores);
      EXPECT_FALSE(sets.empty());
      for (const Factors &radices : sets)
        EXPECT_EQ(llvm::product_of(radices), length);
    }
    EXPECT_TRUE(getRadixSets(74, tensorCores).empty());
  }
  EXPECT_FALSE(isSmooth(37));
}

TEST(FftRadices, PaddedLengthsHoldTheConvolution) {
  for (int64_t length : {37, 101, 4099, 16777213}) {
    for (int64_t padded : getPaddedLengths(length)) {
      EXPECT_TRUE(isSmooth(padded));
      EXPECT_GE(padded, 2 * length - 1);
      EXPECT_LT(padded, 4 * length);
    }
  }
}

TEST(FftPlan, EverySmoothRowUpTo14000FitsOneBlock) {
  for (StringRef name : {"sm_80", "sm_90a"})
    for (int64_t length = 12000; length <= 14000; ++length)
      EXPECT_TRUE(!isSmooth(length) ||
                  fitsOneBlock(rows(length, 1), chip(name), {}))
          << length;
}

TEST(FftPlan, TheHeadlineRowsOverlapTheirLoadsAndHaveNoSweeps) {
  for (int64_t length = 6000; length <= 14000; length += 1000) {
    const BlockPlan block = plan(rows(length)).passes.front().block;
    EXPECT_TRUE(block.residentBlocks > 1 || block.stages > 1) << length;
    EXPECT_FALSE(block.sweepsIn() || block.sweepsOut()) << length;
    EXPECT_FALSE(block.tensorCores) << length;
  }
}

TEST(FftPlan, ARingTakesOnlyTheStagesThatFit) {
  auto getStages = [](int64_t length, StringRef name) {
    return plan(rows(length), name, {{.stages = 8}})
        .passes.front()
        .block.stages;
  };
  EXPECT_EQ(getStages(6000, "sm_90a"), 3);
  EXPECT_EQ(getStages(14000, "sm_90a"), 2);
  EXPECT_EQ(getStages(28800, "sm_90a"), 1);
  EXPECT_EQ(getStages(6000, "sm_80"), 1);
}

TEST(FftPlan, PaddingKeepsStagesOutOfEachOthersBanks) {
  for (const Problem &problem : {rows(1024), rows(4096), columns(2048, 6000)}) {
    const BlockPlan block = plan(problem).passes.front().block;
    for (const Stage &stage : block.runs.front())
      EXPECT_EQ(stage.wavefronts, 1) << block.workPoints;
  }
}

TEST(FftPlan, ASmallBatchIsSpreadOverClusters) {
  EXPECT_GT(plan(rows(16384, 8)).cluster, 1);
  EXPECT_EQ(plan(rows(16384, 132)).cluster, 1);
  EXPECT_EQ(plan(rows(256, 8)).cluster, 1);
  EXPECT_EQ(plan(rows(16384, 8), "sm_90a", {.cluster = 1}).cluster, 1);
}

TEST(FftPlan, WithoutClustersASmallBatchTakesTwoPassesIfTheyPay) {
  EXPECT_TRUE(plan(rows(16384, 2), "sm_80").needsScratch());
  EXPECT_FALSE(plan(rows(16384, 108), "sm_80").needsScratch());
  EXPECT_FALSE(plan(rows(4096, 2), "sm_80").needsScratch());
  EXPECT_FALSE(plan(rows(16384, 2), "sm_80", {.cluster = 1}).needsScratch());
}

TEST(FftPlan, AStripOfColumnsFillsItsSectors) {
  for (int64_t batch : {40, 6000}) {
    Problem problem = columns(2048, batch);
    EXPECT_GE(plan(problem).passes.front().block.strip, 4);
    problem.inputBytes = problem.outputBytes = 4;
    EXPECT_GE(plan(problem).passes.front().block.strip, 8);
  }
}

TEST(FftPlan, TakesTheFewestPasses) {
  auto countKernels = [](int64_t length, StringRef name) {
    Plan chosen = plan(rows(length, 4), name);
    return chosen.cluster > 1 ? 1 : chosen.passes.size();
  };
  EXPECT_EQ(countKernels(65536, "sm_90a"), 1u);
  EXPECT_EQ(countKernels(65536, "sm_80"), 2u);
  EXPECT_EQ(countKernels(1 << 24, "sm_90a"), 2u);
  EXPECT_EQ(countKernels(1 << 24, "sm_86"), 3u);
  EXPECT_EQ(countKernels(4099, "sm_80"), 1u);
  EXPECT_EQ(countKernels(100003, "sm_80"), 3u);
}

TEST(FftPlan, RealDataTakesHalfThePoints) {
  Problem problem = rows(28000);
  problem.transforms.front().realInput = true;
  EXPECT_EQ(llvm::product_of(plan(problem).getChoice().radices), 14000);
}

/// Each butterfly of each stage has points of its own, inside the buffer.
static void expectDisjointButterflies(const BlockPlan &block) {
  for (const auto &run : block.runs) {
    for (const Stage &stage : run) {
      std::set<int64_t> offsets;
      for (int64_t butterfly : llvm::seq(stage.countButterflies()))
        for (int64_t point : llvm::seq(stage.radix.size))
          offsets.insert(applyDigits(butterfly, stage.getOffsets()) +
                         point * stage.radix.stride);
      EXPECT_EQ(std::ssize(offsets),
                stage.countButterflies() * stage.radix.size);
      EXPECT_LT(*offsets.rbegin(), block.workPoints);
    }
  }
}

TEST(FftPlan, AnyLengthHasAPlanThatItsScheduleMakesAgain) {
  std::mt19937 random(5); // NOLINT(bugprone-random-generator-seed)
  SmallVector<int64_t> lengths{2, 3, 16777213, 16777216,
                               31 * 31 * 31 * 31 * 17};
  for (int bits = 2; bits <= 24; ++bits)
    lengths.append({2 + static_cast<int64_t>(random() % ((1 << bits) - 1)),
                    int64_t{3} << (bits - 2)});
  for (int64_t length : lengths) {
    Problem problem = random() % 2 ? rows(length, 3) : columns(length, 12);
    Transform &transform = problem.transforms.front();
    transform.inverse = random() % 2;
    (transform.inverse ? transform.realOutput : transform.realInput) =
        random() % 2;
    const Chip &any = getChips()[random() % getChips().size()];
    SCOPED_TRACE(any.name.str() + " " + std::to_string(length));

    Plan first = plan(problem, any.name),
         again = plan(problem, any.name, first.getChoice());
    EXPECT_EQ(again.getChoice().radices, first.getChoice().radices);
    EXPECT_EQ(again.cluster, first.cluster);
    for (const MemoryPass &pass : again.passes) {
      EXPECT_LE(pass.block.getSharedBytes() * (again.cluster > 1 ? 2 : 1),
                any.sharedBytes);
      expectDisjointButterflies(pass.block);
    }
  }
}

TEST(FftPlan, AChoiceThatCannotBeMetNamesTheLimit) {
  auto mentions = [](const std::string &message, StringRef words) {
    return StringRef(message).contains(words);
  };
  EXPECT_PRED2(mentions, refusal(columns(2048, 6000), {{.strip = 16}}),
               "bytes of shared memory");
  EXPECT_PRED2(mentions, refusal(rows(6000), {{.radices = {20, 20, 20}}}),
               "multiply to 8000");
  EXPECT_PRED2(mentions,
               refusal(rows(1024), {{.radices = {32, 32}, .warps = 32}}),
               "registers");
  EXPECT_PRED2(mentions, refusal(rows(1024), {.passes = {32, 16}}),
               "multiply to 512");
  EXPECT_PRED2(mentions, refusal(rows(60), {{.radices = {4, 15}}, {15, 4}}),
               "a transform of 15 points");
  EXPECT_PRED2(mentions, refusal(rows(960), {{.radices = {1, 30, 32}}}),
               "not 1");
  EXPECT_PRED2(mentions, refusal(rows(65536), {.cluster = 8}, "sm_80"),
               "limit of 1");
  EXPECT_PRED2(mentions, refusal(rows(65536), {.cluster = 2}),
               "is 232448 for both");
  EXPECT_PRED2(mentions, refusal(rows(65536), {{.radices = {16, 16}}}, "sm_80"),
               "needs 65536");
  EXPECT_PRED2(mentions, refusal(rows(65536), {.passes = {2, 32768}}, "sm_80"),
               "strip of 4");
}

TEST(FftPlan, ARingGivesWayToTheRegistersOfARadix) {
  Plan chosen = plan(rows(4096), "sm_90a",
                     {{.radices = {32, 32, 4}, .warps = 24, .stages = 2}});
  EXPECT_EQ(chosen.getChoice().stages, 1);
}

TEST(FftPlan, ALongRowIsFetchedInPart) {
  BlockPlan block = plan(rows(16384)).passes.front().block;
  EXPECT_EQ(block.stages, 2);
  EXPECT_GT(block.fetchedPoints, 16384 / 2);
  EXPECT_FALSE(plan(rows(14000), "sm_90a", {{.stages = 2}})
                   .passes.front()
                   .block.fetchedPoints);
}

TEST(FftPlan, WhatNoRingHoldsGoesToTheL2Cache) {
  Plan partial = plan(rows(16384));
  EXPECT_EQ(partial.passes.front().block.fetchedPoints,
            16384 - partial.cachedPoints);
  for (int64_t length : {27000, 28672, 65536, 98304}) {
    Plan chosen = plan(rows(length));
    EXPECT_GT(chosen.cachedPoints * chosen.cluster, length / 3) << length;
    EXPECT_EQ(plan(rows(length), "sm_90a", chosen.getChoice()).cachedPoints,
              chosen.cachedPoints);
  }
  EXPECT_EQ(plan(rows(27000), "sm_90a", {{.stages = 1}}).cachedPoints, 0);
  // These have no later wave, no TMA, and several blocks to overlap.
  EXPECT_EQ(plan(rows(27000, 132)).cachedPoints, 0);
  EXPECT_EQ(plan(rows(16384), "sm_80").cachedPoints, 0);
  EXPECT_EQ(plan(rows(8192)).cachedPoints, 0);
}

TEST(FftPlan, TheRatesFollowTheChip) {
  Problem problem = rows(1024, 1 << 16);
  problem.pointBytes = problem.inputBytes = problem.outputBytes = 16;
  BlockPlan block = plan(problem, "sm_86").passes.front().block;
  // The first has 32 lanes for f64 in each multiprocessor, and the second two.
  EXPECT_LT(4 * estimateClocks(block, chip("sm_80")),
            estimateClocks(block, chip("sm_86")));
}

TEST(FftPlan, OnlyOneBlockPadsRealPoints) {
  Problem problem = rows(1 << 20);
  problem.transforms.front().realInput = true;
  problem.transforms.front().realPoints = 1000;
  EXPECT_TRUE(StringRef(refusal(problem, {})).contains("must fit one block"));
}
