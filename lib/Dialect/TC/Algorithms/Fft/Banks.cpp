//===- Banks.cpp - Laying a block's data over the banks -------------------===//
//
// The banks serve 16 points at once, one for each lane of half a warp. In a
// sweep those are 16 neighbours in natural order. In a stage they are 4
// neighbouring points of each of 4 butterflies. No one rule keeps them apart
// for all radices, so the choices are tried, and the wavefronts are counted.
//
//===----------------------------------------------------------------------===//

#include "Banks.h"

#include <map>

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

static constexpr int64_t kBanks = 16;
/// The butterflies, or the points of a sweep, that stand for all.
static constexpr int64_t kSample = 256;
/// The most twiddle factors in a stage's one table. More take two short ones.
static constexpr int64_t kMaxSingleTable = 1024;

//===----------------------------------------------------------------------===//
// Counting
//===----------------------------------------------------------------------===//

/// The offsets of the first points that `digits` number.
static SmallVector<int64_t, kSample> listOffsets(ArrayRef<Digit> digits) {
  SmallVector<int64_t, kSample> offsets{0};
  for (Digit digit : digits) {
    int64_t inner = std::ssize(offsets);
    for (int64_t at = inner; at < std::min(inner * digit.size, kSample); ++at)
      offsets.push_back(offsets[at - inner] + digit.stride);
  }
  return offsets;
}

/// The mean wavefronts of the accesses in which each row takes four points,
/// `stride` apart, from the offset of its butterfly.
static double countStageWavefronts(const Stage &stage,
                                   ArrayRef<int64_t> offsets, int64_t stride) {
  int64_t total = 0, accesses = 0;
  for (int64_t first = 0; first < std::ssize(offsets); first += 4, ++accesses) {
    std::array<int8_t, kBanks> counts{};
    SmallVector<int64_t, 4> seen;
    for (int64_t row : llvm::seq(first, first + 4)) {
      int64_t butterfly = stage.getButterfly(row);
      if (butterfly >= std::ssize(offsets) ||
          llvm::is_contained(seen, offsets[butterfly]))
        continue;
      seen.push_back(offsets[butterfly]);
      for (int64_t lane : {0, 1, 2, 3})
        ++counts[(offsets[butterfly] + lane * stride) % kBanks];
    }
    total += std::max<int64_t>(*llvm::max_element(counts), 1);
  }
  return static_cast<double>(total) / static_cast<double>(accesses);
}

static double countSweepWavefronts(ArrayRef<Digits> digits,
                                   const ChunkShape &chunk) {
  auto rows = listOffsets(digits[chunk.dims[0]]),
       columns = listOffsets(digits[chunk.dims[1]]);
  int64_t width = std::min(chunk.sides[1], kBanks),
          height = std::min(kBanks / width, chunk.sides[0]);
  int64_t total = 0, accesses = 0;
  for (int64_t top = 0; top < std::ssize(rows) && accesses < kSample / kBanks;
       top += height) {
    for (int64_t left = 0; left < std::ssize(columns);
         left += width, ++accesses) {
      std::array<int8_t, kBanks> counts{};
      for (int64_t row : ArrayRef(rows).drop_front(top).take_front(height))
        for (int64_t column :
             ArrayRef(columns).drop_front(left).take_front(width))
          ++counts[(row + column) % kBanks];
      total += *llvm::max_element(counts);
    }
  }
  return static_cast<double>(total) / static_cast<double>(accesses);
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

/// The stage that transforms digit `index` of `dim`.
static Stage makeStage(ArrayRef<Digits> digits, unsigned dim, size_t index) {
  Stage stage{digits[dim][index]};
  for (auto [other, list] : llvm::enumerate(digits)) {
    for (auto [at, digit] : llvm::enumerate(list)) {
      if (other == dim && at == index)
        continue;
      bool isPending = other == dim && at < index;
      stage.butterflies.push_back(digit);
      stage.twiddleIndex.push_back({digit.size, isPending ? stage.span : 0});
      stage.span *= isPending ? digit.size : 1;
    }
  }
  return stage;
}

/// Makes the stages of all runs. Returns the digits as the last one leaves
/// them.
static SmallVector<Digits> makeRuns(BlockPlan &plan) {
  auto digits = llvm::map_to_vector(
      plan.axes, [](const Axis &axis) { return axis.digits; });
  plan.runs.clear();
  for (const Transform &transform : plan.problem.transforms) {
    Digits &own = digits[transform.dim];
    for (int run = 0; run <= plan.axes[transform.dim].isPadded; ++run) {
      auto &stages = plan.runs.emplace_back();
      for (size_t index = own.size(); index-- > 0;)
        stages.push_back(makeStage(digits, transform.dim, index));
      std::reverse(own.begin(), own.end());
    }
  }
  return digits;
}

/// The orders of the digits of a stage's butterflies that may help: any digit
/// first, and then the others by their strides, up or down.
static SmallVector<SmallVector<size_t>> listOrders(const Stage &stage) {
  auto ascending = llvm::to_vector(llvm::seq(stage.butterflies.size()));
  llvm::sort(ascending, [&](size_t a, size_t b) {
    return stage.butterflies[a].stride < stage.butterflies[b].stride;
  });
  SmallVector<SmallVector<size_t>> orders{ascending};
  for (size_t first : llvm::reverse(ascending)) {
    for (bool descends : {false, true}) {
      SmallVector<size_t> order = ascending;
      if (descends)
        std::reverse(order.begin(), order.end());
      llvm::erase(order, first);
      order.insert(order.begin(), first);
      if (!llvm::is_contained(orders, order))
        orders.push_back(order);
    }
  }
  return orders;
}

/// Calls `visit` with `stage` in each such order, until it returns true.
static void forEachOrder(const Stage &stage,
                         function_ref<bool(Stage &)> visit) {
  for (ArrayRef<size_t> order : listOrders(stage)) {
    Stage ordered = stage;
    for (auto [to, from] : llvm::enumerate(order)) {
      ordered.butterflies[to] = stage.butterflies[from];
      ordered.twiddleIndex[to] = stage.twiddleIndex[from];
    }
    auto offsets = listOffsets(ordered.butterflies);
    for (int64_t step : {1, 2, 4}) {
      ordered.rowStep = step;
      ordered.dataWavefronts =
          countStageWavefronts(ordered, offsets, stage.radix.stride);
      if (visit(ordered))
        return;
    }
  }
}

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

static int64_t chooseFineRows(const Stage &stage) {
  if (stage.span * stage.radix.size <= kMaxSingleTable)
    return stage.span;
  int64_t rows = kBanks;
  while (2 * rows * rows < stage.span)
    rows *= 2;
  return rows;
}

/// Sets the pitch of the twiddle factors, unless `fixed` gives it.
static void choosePitch(Stage &stage, std::optional<int64_t> fixed) {
  auto indices = listOffsets(stage.twiddleIndex);
  int64_t fineRows = chooseFineRows(stage),
          least = fixed.value_or(stage.radix.size);
  stage.twiddleWavefronts = HUGE_VAL;
  for (int64_t pitch :
       llvm::seq(least, least + (fixed ? 1 : kMaxPitchPadding))) {
    auto count = [&](auto getRow) {
      return countStageWavefronts(
          stage,
          llvm::map_to_vector(indices,
                              [&](int64_t j) { return getRow(j) * pitch; }),
          1);
    };
    double wavefronts = count([&](int64_t j) { return j % fineRows; });
    if (fineRows < stage.span)
      wavefronts =
          (wavefronts + count([&](int64_t j) { return j / fineRows; })) / 2;
    if (wavefronts < stage.twiddleWavefronts)
      std::tie(stage.twiddleWavefronts, stage.twiddles.pitch) =
          std::pair(wavefronts, pitch);
  }
}

/// Places the tables. Stages with the same radix share their matrix, and with
/// the same span too their twiddle factors.
static void placeTables(BlockPlan &plan) {
  std::map<int64_t, int64_t> matrices;
  std::map<std::pair<int64_t, int64_t>, Twiddles> twiddles;
  plan.tablePoints = 0;
  auto take = [&](int64_t points) {
    return std::exchange(plan.tablePoints, plan.tablePoints + points);
  };
  for (auto &run : plan.runs) {
    for (Stage &stage : run) {
      int64_t radix = stage.radix.size, side = getPaddedRadix(radix);
      if (!matrices.contains(radix))
        matrices[radix] = take(side * side / 2);
      stage.matrix = matrices[radix];

      auto [known, isNew] =
          twiddles.try_emplace({radix, stage.span}, stage.twiddles);
      if (Twiddles &own = known->second; isNew) {
        own.fineRows = chooseFineRows(stage);
        own.fine = take(own.fineRows * own.pitch);
        if (own.fineRows < stage.span)
          own.coarse = take(llvm::divideCeilSigned(stage.span, own.fineRows) *
                            own.pitch);
      }
      stage.twiddles = known->second;
    }
  }
  // The padding of a matrix reads past the end of a row.
  take(kMaxPitchPadding);
}

//===----------------------------------------------------------------------===//
// Strides
//===----------------------------------------------------------------------===//

/// Gives each digit a stride that exceeds all that lies inside it by its entry
/// of `pads`. The last dimension is innermost, but the strip is outermost.
static void setStrides(BlockPlan &plan, ArrayRef<int64_t> pads) {
  auto dims =
      llvm::to_vector(llvm::reverse(llvm::seq<unsigned>(plan.axes.size())));
  llvm::erase(dims, plan.stripDim);
  dims.push_back(plan.stripDim);
  int64_t points = 1;
  for (unsigned dim : dims) {
    Axis &axis = plan.axes[dim];
    for (Digit &digit : axis.digits) {
      digit.stride = points + (pads.empty() ? 0 : pads.consume_front());
      points = digit.stride * digit.size;
    }
    if (axis.isPacked)
      axis.spare = points++;
  }
  plan.workPoints = points;
}

void fft::layOutDensely(BlockPlan &plan) {
  setStrides(plan, {});
  makeRuns(plan);
  // With the widest pitches, so that any later choice fits.
  for (auto &run : plan.runs)
    for (Stage &stage : run)
      stage.twiddles.pitch = stage.radix.size + kMaxPitchPadding - 1;
  placeTables(plan);
}

/// Applies `pads`, and returns the wavefronts beyond the fewest for each point.
/// It stops counting at `enough`.
static double countConflicts(BlockPlan &plan, ArrayRef<int64_t> pads,
                             const ChunkShape &outputChunk, double enough) {
  setStrides(plan, pads);
  auto first = llvm::map_to_vector(
      plan.axes, [](const Axis &axis) { return axis.digits; });
  plan.inputWavefronts = countSweepWavefronts(first, plan.inputChunk);
  plan.outputWavefronts = countSweepWavefronts(makeRuns(plan), outputChunk);
  double conflicts = plan.inputWavefronts + plan.outputWavefronts - 2;
  for (auto &run : plan.runs) {
    for (const Stage &stage : run) {
      if (conflicts >= enough)
        return conflicts;
      double fewest = HUGE_VAL;
      forEachOrder(stage, [&](Stage &ordered) {
        fewest = std::min(fewest, ordered.dataWavefronts);
        return fewest == 1;
      });
      conflicts += 2 * (fewest - 1);
    }
  }
  return conflicts;
}

/// Improves one pad at a time while that helps. It can get stuck, so it starts
/// once with the innermost digit and once with the outermost.
static void choosePads(BlockPlan &plan, int64_t sharedBytes) {
  ChunkShape outputChunk =
      plan.chooseChunk(plan.getOutputExtents(), plan.problem.outputMinor);
  SmallVector<int64_t> none;
  for (const Axis &axis : plan.axes)
    none.append(axis.digits.size(), 0);
  auto digits = llvm::to_vector(llvm::seq<size_t>(1, none.size()));

  auto descend = [&] {
    std::pair best(countConflicts(plan, none, outputChunk, HUGE_VAL), none);
    for (double before = HUGE_VAL;
         best.first < std::exchange(before, best.first);) {
      for (size_t digit : digits) {
        SmallVector<int64_t> pads = best.second;
        for (pads[digit] = 0; pads[digit] < kBanks && best.first > 0;
             ++pads[digit]) {
          setStrides(plan, pads);
          if (plan.getSharedBytes() > sharedBytes)
            break;
          if (double conflicts =
                  countConflicts(plan, pads, outputChunk, best.first);
              conflicts < best.first)
            best = {conflicts, pads};
        }
      }
    }
    return best;
  };
  auto outwards = descend();
  std::reverse(digits.begin(), digits.end());
  countConflicts(
      plan,
      (outwards.first > 0 ? std::min(outwards, descend()) : outwards).second,
      outputChunk, HUGE_VAL);
}

void fft::avoidConflicts(BlockPlan &plan, int64_t sharedBytes) {
  choosePads(plan, sharedBytes);
  std::map<std::pair<int64_t, int64_t>, std::optional<int64_t>> pitches;
  for (auto &run : plan.runs) {
    for (Stage &stage : run) {
      std::optional<int64_t> &pitch = pitches[{stage.radix.size, stage.span}];
      double fewest = HUGE_VAL;
      forEachOrder(Stage(stage), [&](Stage &ordered) {
        if (2 * ordered.dataWavefronts + 1 >= fewest)
          return false;
        choosePitch(ordered, pitch);
        if (double wavefronts =
                2 * ordered.dataWavefronts + ordered.twiddleWavefronts;
            wavefronts < fewest)
          std::tie(fewest, stage) = std::pair(wavefronts, ordered);
        return fewest == 3;
      });
      pitch = stage.twiddles.pitch;
    }
  }
  placeTables(plan);
}
