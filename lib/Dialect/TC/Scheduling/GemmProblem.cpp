//===- GemmProblem.cpp - A GEMM for the scheduler -------------------------===//

#include "tc/Dialect/TC/Scheduling/GemmProblem.h"

#include "tc/Dialect/TC/Scheduling/Partials.h"
#include "tc/Dialect/TC/Scheduling/ScheduleCost.h"
#include "tc/Dialect/TC/Scheduling/SmallImages.h"
#include "tc/Dialect/TC/Scheduling/Traffic.h"
#include "tc/Dialect/TC/Utils/Formats.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Windows.h"

using namespace mlir;
using namespace mlir::tc;

GemmDims::GemmDims(const Gemm &gemm, const GroupDims &dims)
    : depth(dims.of(gemm.front().getAlong())) {
  DimSet lhs = dims.of(gemm.front().getLhs()),
         rhs = dims.of(gemm.front().getRhs());
  own = {lhs - rhs - depth, rhs - lhs - depth};
  if (WindowOp window = gemm.getWindow())
    own = {dims.of(window.getPositionDim()), rhs - depth};
  work = ((gemm.isConcatenated() ? DimSet() : dims.ofResults()) | lhs | rhs) -
         depth;
  if (auto partials = findPartials(gemm.getGroup()))
    work = work - DimSet{partials->first};
  swept = dims.getSwept() & work;
}

GemmSpace::GemmSpace(ImplicitLocOpBuilder &b, const Gemm &gemm)
    : KernelSpace(b, gemm.getGroup()), b(b),
      inputs(gemm.getGroup().getIns().size()) {
  GroupOp group = gemm.getGroup();
  if (WindowOp window = gemm.getWindow()) {
    unsigned columns = gemm.getWindowedDims(1).front();
    if (gemm.getGroups() > 1 && !gemm.isDepthwise()) {
      order.push_back(addDim(gemm.getGroups()));
      split(columns, order.front());
      split(window.getAlong().back(), order.front());
    }
    if (std::optional<unsigned> images = gemm.getImageDim())
      order.insert(order.begin(), *images);
    setAxes(window.getPositionDim(), columns);
    if (gemm.getImageDim())
      spanImages(gemm);
    return;
  }

  GroupDims dims(group);
  GemmDims roles(gemm, dims);
  take(roles.work, dims.getNamed());

  // M belongs to A alone, and N to the Bs alone. Neither broadcasts.
  auto pickSide = [&](unsigned side) {
    std::optional<unsigned> preferred;
    DimSet eligible = roles.own[side];
    for (unsigned index : llvm::seq(gemm.getNumOperands())) {
      BlockArgument element = gemm.getElement(index);
      if (element)
        eligible = eligible - broadcasts[element.getArgNumber()];
      if (element && index == side)
        preferred = getContiguousDim(element.getArgNumber());
    }
    if (!preferred || preferred == gemm.getDepthDim())
      preferred = getContiguousDim(group.getIns().size());
    if (roles.swept.meets(roles.own[side]))
      eligible = roles.swept;
    return pickDim(preferred,
                   [&](unsigned dim) { return eligible.contains(dim); });
  };
  std::optional<unsigned> rows = pickSide(0), columns = pickSide(1);
  setAxes(rows, columns);
}

bool GemmSpace::hasColumnMajorResult() const {
  if (spanned)
    return true;
  auto [m, n] = getAxes();
  for (unsigned result : llvm::seq<unsigned>(inputs, arrays.size()))
    if (has(result, m) && has(result, n))
      return getContiguousDim(result) == m;
  return false;
}

bool GemmSpace::isEven(unsigned array) const {
  unsigned m = getAxes()[0];
  if (!has(array, spanned->dim))
    return !has(array, m);
  int64_t stride = getStaticValue(arrays[array].strides[m]);
  return !broadcasts[array].contains(spanned->dim) &&
         (spanned->positions == 1 ||
          (stride > 0 && getStaticValue(arrays[array].strides[spanned->dim]) ==
                             stride * spanned->positions));
}

void GemmSpace::joinImages(unsigned array) {
  if (!has(array, spanned->dim))
    return;
  unsigned m = getAxes()[0];
  Strided &own = arrays[array];
  own.sizes[m] = sizes[m];
  if (spanned->positions == 1)
    own.strides[m] = own.strides[spanned->dim];
  own.sizes[spanned->dim] = arith::ConstantIndexOp::create(b, 1);
  own.strides[spanned->dim] = arith::ConstantIndexOp::create(b, 0);
}

void GemmSpace::spanImages(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  unsigned images = *gemm.getImageDim(), m = getAxes()[0];
  int64_t positions = getStaticValue(sizes[m]);
  bool mustSpan = hasTailOverImages(gemm);
  // A depthwise layer is too short to repeat its epilogue.
  if (!(mustSpan || wantsSpanningTiles(positions)) || isUnit(images) ||
      gemm.isDepthwise() ||
      llvm::any_of(broadcasts, [&](DimSet dims) { return dims.contains(m); }) ||
      llvm::any_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
        return !each.fetchesOperands();
      }))
    return;

  bool isTransposed = mustSpan || hasColumnMajorResult();
  spanned = {images, positions};
  auto epilogue = llvm::filter_to_vector(
      llvm::seq<unsigned>(arrays.size()), [&](unsigned array) {
        return array >= inputs ||
               !isFetched(group.getBody()->getArgument(array));
      });
  bool areEven =
      llvm::all_of(epilogue, [&](unsigned array) { return isEven(array); });
  if (areEven || isTransposed) {
    llvm::erase(order, images);
    sizes[m] = tile::Int(b, sizes[images]) * positions;
  }
  // Then nothing tells the images apart.
  if (areEven)
    for (unsigned array : epilogue)
      joinImages(array);
  if (areEven || !isTransposed)
    spanned.reset();
}

void tc::splitPositions(ImplicitLocOpBuilder &b, const Gemm &gemm,
                        KernelSpace &space) {
  WindowOp window = gemm.getWindow();
  SmallVector<Value> &sizes = space.sizes;
  auto countPositions = [&](size_t dim) -> Value {
    return window.getWindow().getDims()[dim].countPositions(
        tile::Int(b, sizes[window.getAlong()[1 + dim]]));
  };
  Value height = countPositions(0), width = countPositions(1);

  std::optional<unsigned> own = gemm.getImageDim();
  unsigned images = own ? *own : space.addDim(1), rows = space.addDim(1),
           positions = window.getPositionDim();
  sizes[images] = sizes[window.getAlong().front()];
  sizes[rows] = height;
  sizes[positions] = width;
  for (auto [index, array] : llvm::enumerate(space.arrays)) {
    if (!space.has(index, positions))
      continue;
    for (unsigned dim : {positions, rows})
      array.sizes[dim] = sizes[dim];
    array.strides[rows] = tile::Int(b, array.strides[positions]) * width;
    if (own)
      continue;
    array.sizes[images] = sizes[images];
    array.strides[images] = tile::Int(b, array.strides[rows]) * height;
  }
  space.order = {images, rows, positions, gemm.getWindowedDims(1).front()};
}

SmallVector<unsigned>
tc::getOperandDims(const Gemm &gemm, const KernelSpace &space, unsigned index) {
  SmallVector<unsigned> dims(space.getBatches());
  llvm::erase(dims, gemm.getImageDim());
  auto [m, n] = space.getAxes();
  unsigned k = gemm.getDepthDim();
  if (gemm.isConcatenated() && index > 0)
    n = gemm.getColumnDim(index);
  if (index > 0 && gemm.getWindowOf(index)) {
    llvm::append_range(dims, gemm.getWindowOf(index).getAlong());
    return dims;
  }
  if (!gemm.getWindow()) {
    dims.append({index == 0 ? m : k, index == 0 ? k : n});
    return dims;
  }
  SmallVector<unsigned> own = gemm.getWindowedDims(index);
  if (index > 0 && gemm.isDepthwise())
    std::swap(own.front(), own.back());
  else if (index > 0)
    std::rotate(own.begin(), own.begin() + 1, own.end());
  dims.append(own);
  return dims;
}

SetVector<Value> tc::getPrologue(const Gemm &gemm, unsigned index) {
  return gemm.isFetched(index) ? SetVector<Value>()
                               : getBackwardSlice(gemm.getUse(index).get());
}

static int64_t getStoredBits(Type element) {
  return getStorageType(element).getIntOrFloatBitWidth();
}

/// The inputs that a prologue reads.
static SmallVector<BlockArgument> getPrologueInputs(const Gemm &gemm,
                                                    unsigned index) {
  SmallVector<BlockArgument> inputs;
  for (Value value : getPrologue(gemm, index))
    if (BlockArgument element = asInput(value))
      inputs.push_back(element);
  return inputs;
}

static void describePrologues(const Gemm &gemm, const GroupDims &dims,
                              const GemmDims &roles, MatmulProblem &problem) {
  for (unsigned index : llvm::seq(gemm.getNumOperands())) {
    bool side = index > 0;
    problem.hasPrologue[side] |= !gemm.isFetched(index);
    int64_t instructions = 0;
    for (Value value : getPrologue(gemm, index))
      if (Operation *member = value.getDefiningOp();
          member && member->getParentOp() == gemm.getGroup())
        instructions += countInstructions(member);
    problem.prologueInstructions[side] =
        std::max(problem.prologueInstructions[side], instructions);
    WindowOp window = gemm.getWindowOf(index);
    for (BlockArgument element : getPrologueInputs(gemm, index)) {
      DimSet own = dims.of(window ? Value(window) : Value(element));
      problem.prologueInputs[side].push_back(
          {getStoredBits(element.getType()),
           own.meets(roles.own[side]) || roles.own[side].empty(),
           own.contains(roles.depth)});
    }
  }
}

static void describeResults(GroupOp group, const GroupDims &dims,
                            const GemmDims &roles, MatmulProblem &problem) {
  // A result that lacks M or N is too small to count.
  SmallVector<int64_t> bytes;
  bool hasReduced = false;
  for (auto [result, value] : llvm::enumerate(group.getYielded())) {
    hasReduced |= llvm::any_of(getBackwardSlice(value), [](Value each) {
      auto primitive = each.getDefiningOp<PrimitiveOpInterface>();
      return primitive && primitive.sweeps();
    });
    if (!dims.ofResult(result).contains(roles.swept))
      continue;
    problem.resultsBeforeReduction += !hasReduced;
    bytes.push_back(llvm::divideCeilSigned(getStoredBits(value.getType()), 8));
  }
  problem.resultBytes = bytes.empty() ? 0 : bytes.front();
  llvm::append_range(problem.moreResultBytes,
                     llvm::drop_begin(bytes, !bytes.empty()));
}

/// The instructions of the members that need only accumulators and scalars.
static int64_t countEagerInstructions(GroupOp group) {
  DenseSet<Value> loaded;
  for (Value element : group.getBody()->getArguments())
    loaded.insert(element);
  int64_t instructions = 0;
  for (Operation &member : group.getBody()->without_terminator()) {
    if (isa<ContractOp>(member))
      continue;
    if (llvm::any_of(member.getOperands(),
                     [&](Value operand) { return loaded.contains(operand); }))
      loaded.insert(member.result_begin(), member.result_end());
    else
      instructions += countInstructions(&member);
  }
  return instructions;
}

/// A patch has no single position along M, which a further primitive needs.
static bool suitsPatches(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  return getChip(group).hasWgmma &&
         isa<Float16Type, BFloat16Type>(gemm.getOperandType()) &&
         gemm.isFetched(0) && gemm.isFetched(1) && gemm.getGroups() == 1 &&
         gemm.front().getDiagonalBlocks().empty() && !gemm.getImageDim() &&
         llvm::all_of(group.getPrimitives(), [](PrimitiveOpInterface each) {
           return each.fetchesOperands();
         });
}

/// Fills in what does not depend on strides.
static void describeMembers(const Gemm &gemm, MatmulProblem &problem) {
  GroupOp group = gemm.getGroup();
  GroupDims dims(group);
  GemmDims roles(gemm, dims);
  describePrologues(gemm, dims, roles, problem);

  SetVector<Value> early;
  for (unsigned index : llvm::seq(gemm.getNumOperands()))
    early.set_union(getPrologue(gemm, index));
  for (Operation &member : group.getBody()->without_terminator())
    if (auto primitive = dyn_cast<PrimitiveOpInterface>(member);
        !(primitive && primitive.fetchesOperands()) &&
        !early.contains(member.getResult(0)))
      problem.epilogueInstructions += countInstructions(&member);
  problem.eagerInstructions = countEagerInstructions(group);

  for (unsigned side : llvm::seq(2U)) {
    problem.reduces[side] = roles.swept.meets(roles.own[side]);
    problem.needsWhole[side] = problem.reduces[side] && !findPartials(group) &&
                               !canSplitIntoPartials(group, roles.swept);
  }
  describeResults(group, dims, roles, problem);
  for (PrimitiveOpInterface primitive : group.getPrimitives()) {
    if (!primitive.sweeps())
      continue;
    Value total = primitive->getResult(0);
    problem.reducedBytes =
        std::max(problem.reducedBytes, getStoredBits(total.getType()) / 8);
    if (!dims.of(primitive.getAlong()).meets(roles.work))
      problem.reducesBeside[dims.of(total).meets(roles.own[1])] = true;
  }
  problem.isKDynamic =
      ShapedType::isDynamic(group.getStaticSizes()[gemm.getDepthDim()]);

  if (WindowOp window = gemm.getWindow()) {
    problem.taps = window.getWindow().getNumTaps();
    for (const tile::WindowDim &dim : window.getWindow().getDims())
      problem.pixelsEach *= std::min(dim.stride, dim.filter);
    auto sizes = llvm::map_to_vector(
        window.getAlong().drop_front().drop_back(),
        [&](int64_t dim) { return group.getStaticSizes()[dim]; });
    problem.halo = Halo::get(window.getWindow(), sizes);
    if (suitsPatches(gemm))
      problem.patches = Patches::get(window.getWindow(), sizes);
    problem.batchesAreImages = gemm.getImageDim() && gemm.getGroups() == 1;
    problem.fitsIm2col = tile::fitsIm2col(window.getWindow());
  }
  if (WindowOp window = gemm.getWindowOf(1))
    for (const tile::WindowDim &dim : window.getWindow().getDims())
      problem.repeatsInB *=
          static_cast<double>(dim.filter) /
          static_cast<double>(std::min(dim.stride, dim.filter));
  problem.isBatchInvariant = isBatchInvariant(group);
  problem.mayAddLaunches = !wantsFewestLaunches(group);
}

/// Makes `problem`, which has the members of all products, that of an average
/// one with the columns of all.
static void describeConcatenation(const Gemm &gemm, MatmulProblem &problem) {
  for (unsigned index : llvm::seq(1U, gemm.getNumOperands()))
    problem.widths.push_back(
        gemm.getGroup().getStaticSizes()[gemm.getColumnDim(index)]);
  problem.n = std::min(llvm::sum_of(problem.widths), tile::kMaxExtent);
  problem.epilogueInstructions = llvm::divideCeilSigned(
      problem.epilogueInstructions, std::exchange(problem.products, 1));
  problem.moreResultBytes.clear();
  problem.mayAddLaunches = false;
}

static MatmulProblem startProblem(const Gemm &gemm, double batch, double m,
                                  double n, double k) {
  auto bound = [](double size) {
    return static_cast<int64_t>(
        std::min(size, static_cast<double>(tile::kMaxExtent)));
  };
  GroupOp group = gemm.getGroup();
  MatmulProblem problem{
      bound(batch),
      bound(m),
      bound(n),
      bound(k),
      gemm.getOperandType(),
      gemm.splitsF32(),
      std::ssize(gemm.getContractions()),
      llvm::any_of(llvm::seq(group.getNumOutputs()), [&](unsigned result) {
        return !group.getOutputType(result).hasStaticShape();
      })};
  describeMembers(gemm, problem);
  if (gemm.isConcatenated())
    describeConcatenation(gemm, problem);
  return problem;
}

MatmulProblem tc::guessMatmulProblem(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  GemmDims roles(gemm, GroupDims(group));
  std::array<DimSet, 2> sides = roles.own;
  for (DimSet &side : sides)
    side = side.meets(roles.swept) ? roles.swept : side;
  auto groups = static_cast<double>(gemm.isDepthwise() ? 1 : gemm.getGroups());
  MatmulProblem problem = startProblem(
      gemm, groups * guessElements(group, roles.work - sides[0] - sides[1]),
      guessElements(group, sides[0]), guessElements(group, sides[1]) / groups,
      guessElements(group, {gemm.getDepthDim()}));
  // Two i4 are multiplied as one i8.
  if (problem.operand.isInteger(4))
    problem.operand = IntegerType::get(group.getContext(), 8);
  for (unsigned side : llvm::seq(2U))
    if (gemm.getElement(side) && !gemm.getWindow() &&
        !needsKMajor(getChip(group), problem.operand))
      problem.isKMajor[side] = !gemm.getWindowOf(side) &&
                               gemm.getDepthPosition(side) + 1 ==
                                   gemm.getInput(side).map.getNumResults();
  return problem;
}

/// As `tile::getFastestReader` will find for a view of an input along `dims`.
static tile::Engine getFastestReader(const KernelSpace &space, unsigned input,
                                     ArrayRef<unsigned> dims, bool isImage) {
  constexpr size_t kMaxTmaRank = 5;
  constexpr int64_t kMinAsyncBytes = 4;
  size_t minor = dims.size() - 1;
  std::optional<size_t> contiguous =
      isImage ? minor : space.select(input, dims).getContiguousDim();
  Strided operand = space.selectBounded(input, dims, contiguous);
  if (contiguous == minor - 1)
    --minor;
  int64_t bytes = operand.getElementBytes();
  if (getStaticValue(operand.strides[minor]) == 1)
    bytes = Alignment::of(operand.getRowStarts(minor), bytes).possible;
  if (bytes == kVectorBytes && operand.getElementBytes() < kVectorBytes &&
      (isImage || operand.getRank() <= kMaxTmaRank))
    return tile::Engine::Tma;
  return bytes >= kMinAsyncBytes ? tile::Engine::Async : tile::Engine::Threads;
}

/// The same for a view of an image with all the taps of `window`.
static tile::Engine getFastestReader(const KernelSpace &space, WindowOp window,
                                     ArrayRef<unsigned> dims) {
  unsigned input = cast<BlockArgument>(window.getImage()).getArgNumber();
  Strided image = space.selectBounded(input, dims, dims.size() - 1);
  int64_t channels = getStaticValue(image.sizes.back()),
          bytes = channels * image.getElementBytes();
  bool suitsTma = tile::fitsIm2col(window.getWindow()) &&
                  bytes % tile::kLeastTapBytes == 0 &&
                  (space.getBatches().empty() ||
                   getStaticValue(image.strides.front()) == channels);
  return std::min(getFastestReader(space, input, dims, /*isImage=*/true),
                  suitsTma ? tile::Engine::Tma : tile::Engine::Async);
}

SmallVector<unsigned> tc::getFetchableInputs(const Gemm &gemm,
                                             GemmSpace space) {
  constexpr int64_t kMaxElementBytes = 4;
  auto [m, n] = space.getAxes();
  unsigned minor = space.hasColumnMajorResult() ? m : n;
  SmallVector<unsigned> inputs;
  if (gemm.isDepthwise())
    return inputs;
  for (BlockArgument element : gemm.getGroup().getBody()->getArguments()) {
    unsigned input = element.getArgNumber();
    if (element.use_empty() || isFetched(element) ||
        (space.spanned && !space.isEven(input)))
      continue;
    if (space.spanned)
      space.joinImages(input);
    // A tensor map cannot repeat elements by a stride of 0.
    auto suitsMap = [&](unsigned dim) {
      return !space.has(input, dim) ||
             (llvm::is_contained(space.order, dim) &&
              getStaticValue(space.arrays[input].strides[dim]) != 0);
    };
    // The last layer of a channels-first chain has a channels-last residual.
    std::optional<unsigned> along = space.getContiguousDim(input);
    bool liesAlongTile =
        along == minor ||
        (along == n && space.arrays[input].getElementBytes() > 1);
    if (space.has(input, m) && space.has(input, n) && liesAlongTile &&
        space.broadcasts[input].empty() &&
        llvm::all_of(llvm::seq<unsigned>(space.sizes.size()), suitsMap) &&
        space.arrays[input].getElementBytes() <= kMaxElementBytes &&
        getFastestReader(space, input, space.order, /*isImage=*/false) ==
            tile::Engine::Tma)
      inputs.push_back(input);
  }
  return inputs;
}

MatmulProblem tc::getMatmulProblem(const Gemm &gemm) {
  GroupOp group = gemm.getGroup();
  ScratchBuilder b(group);
  GemmSpace space(b, gemm);
  auto guess = [&](unsigned dim) {
    return static_cast<double>(guessSize(space.sizes[dim]));
  };
  double batch = 1;
  for (unsigned dim : space.getBatches())
    batch *= guess(dim);
  auto [m, n] = space.getAxes();
  MatmulProblem problem =
      startProblem(gemm, batch, guess(m), guess(n),
                   guess(gemm.isDepthwise() ? n : gemm.getDepthDim()));

  auto isDynamic = [&](unsigned dim) {
    return !getConstantIntValue(space.sizes[dim]);
  };
  problem.isKDynamic = isDynamic(gemm.getDepthDim());
  problem.isSideDynamic = {isDynamic(m), isDynamic(n)};
  std::array<size_t, 2> next{};
  for (unsigned index : llvm::seq(gemm.getNumOperands())) {
    SmallVector<unsigned> dims = getOperandDims(gemm, space, index);
    if (index > 0 && gemm.getWindowOf(index)) {
      tile::Engine reader =
          getFastestReader(space, gemm.getWindowOf(index), dims);
      problem.readers.push_back(reader);
      problem.isKMajor[1] = !gemm.isFetched(index);
      for (PrologueInput &own : problem.prologueInputs[1]) {
        own.reader = reader;
        own.isKMajor = false;
      }
      continue;
    }
    for (BlockArgument input : getPrologueInputs(gemm, index)) {
      PrologueInput &own = problem.prologueInputs[index > 0][next[index > 0]++];
      unsigned array = input.getArgNumber();
      own.reader = getFastestReader(space, array, dims, /*isImage=*/false);
      std::optional<unsigned> minor = space.getContiguousDim(array);
      own.isKMajor = minor == gemm.getDepthDim();
      if (!llvm::is_contained(ArrayRef(dims).take_back(2), minor) ||
          !space.broadcasts[array].empty())
        own.isKMajor = std::nullopt;
    }
    BlockArgument element =
        gemm.isFetched(index) ? gemm.getElement(index) : nullptr;
    problem.readers.push_back(
        element ? getFastestReader(space, element.getArgNumber(), dims,
                                   index == 0 && problem.taps > 0)
                : tile::Engine::Tma);
    // A prologue's copies lie like its first input that spans the operand.
    for (BlockArgument input : getPrologueInputs(gemm, index))
      if (!element &&
          llvm::all_of(ArrayRef(dims).take_back(2), [&](unsigned dim) {
            return space.has(input.getArgNumber(), dim);
          }))
        element = input;
    if (!element)
      continue;
    bool isTransposed =
        space.select(element.getArgNumber(), dims).getContiguousDim() ==
        dims.size() - 2;
    if (index < 2 && (gemm.isFetched(index) ||
                      !needsKMajor(getChip(group), problem.operand)))
      problem.isKMajor[index] =
          index == 0 ? !isTransposed || problem.taps > 0 : isTransposed;
  }

  for (unsigned input : getFetchableInputs(gemm, space))
    problem.fetchableBytes.push_back(space.arrays[input].getElementBytes());
  problem.isResultTransposed = space.hasColumnMajorResult();
  if (problem.isResultTransposed ||
      llvm::any_of(space.broadcasts,
                   [&](DimSet dims) { return dims.contains(m); }))
    problem.patches.reset();
  SmallVector<unsigned> stored = space.order;
  if (problem.isResultTransposed)
    std::swap(stored[stored.size() - 2], stored.back());
  if (space.spanned) {
    problem.spannedPositions = space.spanned->positions;
    stored.insert(stored.begin(), space.spanned->dim);
  }
  for (unsigned array : llvm::seq<unsigned>(space.arrays.size())) {
    if (array < group.getIns().size()) {
      if (!isFetched(group.getBody()->getArgument(array)) &&
          space.has(array, m) && space.has(array, n))
        problem.inputBytes += space.arrays[array].getElementBytes();
      continue;
    }
    size_t last = stored.size() - 1;
    Strided result = space.selectBounded(array, stored, last);
    if (!space.has(array, stored.back()) && !space.isUnit(stored.back()))
      continue;
    SmallVector<Value> counts = result.getRowStarts(last);
    counts.push_back(result.sizes.back());
    int64_t bytes = result.getElementBytes();
    bool isRowMajor = getStaticValue(result.strides.back()) == 1;
    problem.isResultRowMajor &= isRowMajor;
    problem.resultVectorBytes =
        std::min(problem.resultVectorBytes,
                 isRowMajor ? Alignment::of(counts, bytes).possible : bytes);
  }
  return problem;
}

llvm::Expected<SmallVector<Schedule>>
tc::rankSchedules(const Gemm &gemm, const MatmulProblem &problem) {
  GroupOp group = gemm.getGroup();
  Chip chip = getDeviceChip(group);
  Schedule given = Schedule::of(group.getScheduleAttr());
  if (!gemm.isDepthwise())
    return rankSchedules(problem, chip, given);
  llvm::Expected<Schedule> only =
      completeDepthwiseSchedule(problem, chip, given);
  if (!only)
    return only.takeError();
  return SmallVector<Schedule>{*only};
}

llvm::Expected<double> tc::estimateBestClocks(const Gemm &gemm,
                                              const MatmulProblem &problem) {
  llvm::Expected<SmallVector<Schedule>> ranked = rankSchedules(gemm, problem);
  if (!ranked)
    return ranked.takeError();
  return estimate(problem, getDeviceChip(gemm.getGroup()), ranked->front())
      .clocks;
}

double tc::estimateRepeatedPrologues(const MatmulProblem &problem,
                                     const Chip &chip) {
  std::array<double, 2> sides{
      static_cast<double>(problem.m),
      static_cast<double>(problem.n * problem.products)};
  double instructions = 0;
  for (unsigned side : llvm::seq(2U))
    instructions += static_cast<double>(problem.prologueInstructions[side]) *
                    sides[side] *
                    (std::ceil(sides[1 - side] / kUsualTileSide) - 1);
  return getIssueClocks(chip, instructions *
                                  static_cast<double>(problem.batch) *
                                  static_cast<double>(problem.k));
}
