//===- ExpandStages.cpp - The prologue and epilogue of a pipelined loop ---===//

#include "Expand.h"

#include "tc/Dialect/Tile/Transforms/Passes.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/Stages.h"

namespace mlir::tile {
#define GEN_PASS_DEF_TILEEXPANDSTAGES
#include "tc/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace mlir::tile

using namespace mlir;
using namespace mlir::tile;

/// A value of the old loop in one of its iterations. Each part of the pipeline
/// counts those from its own first trip.
using Instance = std::pair<Value, int64_t>;

/// Clones `op`, which may have regions, with the inputs that `get` gives.
static Operation *cloneWith(OpBuilder &b, Operation *op,
                            function_ref<Value(Value)> get) {
  IRMapping mapping;
  for (Value input : getInputs(op))
    mapping.map(input, get(input));
  return b.clone(*op, mapping);
}

static bool isAsyncMma(Operation *op) {
  auto mma = dyn_cast_if_present<MmaOp>(op);
  return mma && mma.getAsync();
}

/// An op that continues into the next work tile keeps its stage for later.
static int64_t getLoopStage(Operation *op) {
  return op->hasAttr(kContinuesAttrName) ? 0 : getStage(op);
}

namespace {
/// The prologue, the new loop's body or the epilogue.
class Part {
public:
  /// `base` is the old loop's index in iteration 0 of this part. `before` gives
  /// the instances that were made before the part began, and null for any
  /// other.
  Part(scf::ForOp loop, ImplicitLocOpBuilder &b, Value base,
       std::function<Value(Instance)> before)
      : loop(loop), b(b), base(base), before(std::move(before)) {}

  Value get(Instance instance) {
    if (loop.isDefinedOutsideOfLoop(instance.first))
      return instance.first;
    if (Value known = made.lookup(instance))
      return known;
    Value value = find(instance);
    return made[instance] = value;
  }

  /// Emits the ops of one trip whose iterations are from `first` to `last`.
  void emitTrip(int64_t trip, int64_t first, int64_t last) {
    for (Operation *op : getTrip(*loop.getBody()))
      if (int64_t iteration = trip - getLoopStage(op);
          first <= iteration && iteration <= last)
        emit(op, iteration);
  }

  /// Notes the MMAs that any earlier trip has surely started.
  void followTrip() {
    for (Operation *op : getTrip(*loop.getBody()))
      if (isAsyncMma(op) && getLoopStage(op) <= 0)
        started.emplace_back(op, -1 - getLoopStage(op));
  }

private:
  Value find(Instance instance) {
    auto [value, iteration] = instance;
    if (value == loop.getInductionVar())
      return Int(b, loop.getStep()) * iteration + base;
    Operation *op = value.getDefiningOp();
    if (op && isRepeatable(op))
      return emit(op, iteration)
          ->getResult(cast<OpResult>(value).getResultNumber());
    if (Value earlier = before(instance))
      return earlier;
    return get({loop.getTiedLoopYieldedValue(cast<BlockArgument>(value))->get(),
                iteration - 1});
  }

  Operation *emit(Operation *op, int64_t iteration) {
    Operation *copy =
        cloneWith(b, op, [&](Value input) { return get({input, iteration}); });
    for (auto [old, result] : llvm::zip(op->getResults(), copy->getResults()))
      made[{old, iteration}] = result;
    copy->removeAttr(kOrderAttrName);
    if (!op->hasAttr(kContinuesAttrName))
      copy->removeAttr(kStageAttrName);
    if (isAsyncMma(op))
      started.emplace_back(op, iteration);
    if (auto wait = dyn_cast<MmaWaitOp>(copy))
      wait.setPending(wait.getPending() + countLaterMmas(op, iteration));
    return copy;
  }

  /// The MMAs that have been started since the last one before `wait` in its
  /// own iteration. It need not wait for those.
  int64_t countLaterMmas(Operation *wait, int64_t iteration) const {
    Operation *last = wait;
    while (last && !isAsyncMma(last))
      last = last->getPrevNode();
    const auto *place = llvm::find(started, std::pair(last, iteration));
    return place == started.end() ? 0 : started.end() - place - 1;
  }

  scf::ForOp loop;
  ImplicitLocOpBuilder &b;
  Value base;
  std::function<Value(Instance)> before;
  DenseMap<Instance, Value> made;
  SmallVector<std::pair<Operation *, int64_t>> started;
};

class Expander {
public:
  explicit Expander(scf::ForOp loop)
      : loop(loop), b(loop.getLoc(), loop), finals(loop.getYieldedValues()) {
    for (Operation &op : *loop.getBody()) {
      earliest = std::min(earliest, getLoopStage(&op));
      latest = std::max(latest, getLoopStage(&op));
    }
  }

  LogicalResult run() {
    bypassLateWaits();
    if (failed(check()))
      return failure();
    scf::IfOp guard = latest > 0 ? createGuard() : nullptr;
    SmallVector<Value> results = expand();
    if (guard) {
      scf::YieldOp::create(b, results);
      results = llvm::to_vector_of<Value>(guard.getResults());
    }
    loop->replaceAllUsesWith(results);
    loop.erase();
    return success();
  }

private:
  /// MMAs on one accumulator run in order, so the next one need not wait.
  void bypassLateWaits() {
    for (auto [argument, yielded] :
         llvm::zip(loop.getRegionIterArgs(), *loop.getYieldedValuesMutable())) {
      auto wait = yielded.get().getDefiningOp<MmaWaitOp>();
      if (wait && argument.hasOneUse() && isAsyncMma(*argument.user_begin()) &&
          getLoopStage(*argument.user_begin()) < getLoopStage(wait))
        yielded.set(
            wait.getOperand(cast<OpResult>(yielded.get()).getResultNumber()));
    }
  }

  /// Whether a trip has made `instance` before it comes to `user`.
  bool isReady(Instance instance, Operation *user, ArrayRef<Operation *> trip,
               DenseSet<Instance> &seen) {
    auto [value, iteration] = instance;
    if (loop.isDefinedOutsideOfLoop(value) || value == loop.getInductionVar() ||
        iteration < -kLastStage || !seen.insert(instance).second)
      return true;
    Operation *op = value.getDefiningOp();
    if (!op)
      return isReady(
          {loop.getTiedLoopYieldedValue(cast<BlockArgument>(value))->get(),
           iteration - 1},
          user, trip, seen);
    if (isRepeatable(op))
      return llvm::all_of(op->getOperands(), [&](Value operand) {
        return isReady({operand, instance.second}, user, trip, seen);
      });
    return std::pair(iteration + getLoopStage(op), llvm::find(trip, op)) <
           std::pair(int64_t{0}, llvm::find(trip, user));
  }

  LogicalResult check() {
    SmallVector<Operation *> trip = getTrip(*loop.getBody());
    for (Operation *op : trip) {
      DenseSet<Instance> seen;
      for (Value input : getInputs(op))
        if (!isReady({input, -getLoopStage(op)}, op, trip, seen))
          return op->emitOpError("has a stage or an order at which one of its "
                                 "operands is not computed yet");
    }
    return success();
  }

  /// The prologue makes the first iteration's late ops due, so there must be
  /// one. Mostly this condition folds away.
  scf::IfOp createGuard() {
    Int lower(b, loop.getLowerBound());
    Value runs = loop.getUnsignedCmp() ? lower < loop.getUpperBound()
                                       : lower.lessSigned(loop.getUpperBound());
    auto guard =
        scf::IfOp::create(b, loop.getResultTypes(), runs,
                          /*addThenBlock=*/true, /*addElseBlock=*/true);
    b.setInsertionPointToStart(guard.elseBlock());
    if (auto pass = dyn_cast_if_present<PassTurnOp>(loop->getNextNode())) {
      passAfterLoop = pass;
      b.clone(*pass);
    }
    scf::YieldOp::create(b, loop.getInits());
    b.setInsertionPointToStart(guard.thenBlock());
    return guard;
  }

  /// Whether `instance` comes from before the trip that it is counted from. The
  /// first such trip may still need the loop's own first values.
  bool isCarried(Instance instance) const {
    Operation *op = instance.first.getDefiningOp();
    return instance.second + (op ? getLoopStage(op) : latest - 1) < 0;
  }

  SmallVector<Value> expand() {
    Part prologue(loop, b, loop.getLowerBound(), [&](Instance instance) {
      auto argument = dyn_cast<BlockArgument>(instance.first);
      return argument && instance.second == 0
                 ? loop.getTiedLoopInit(argument)->get()
                 : Value();
    });
    for (int64_t trip = earliest; trip < latest; ++trip)
      prologue.emitTrip(trip, 0, INT64_MAX);

    // The loop's arguments are known only once the body and the epilogue have
    // asked for them, so both are built aside. In the epilogue, a stand-in
    // takes the place of each result.
    Block body, after;
    Value index = body.addArgument(loop.getStep().getType(), loop.getLoc());
    SetVector<Instance> carried;
    auto carryInto = [&](Block &block) {
      return [&](Instance instance) -> Value {
        if (!isCarried(instance))
          return nullptr;
        if (carried.insert(instance))
          for (Block *each : {&body, &after})
            each->addArgument(instance.first.getType(),
                              instance.first.getLoc());
        return block.getArguments().take_back(
            carried.size())[llvm::find(carried, instance) - carried.begin()];
      };
    };
    ImplicitLocOpBuilder inBody = b, inAfter = b;
    inBody.setInsertionPointToEnd(&body);
    inAfter.setInsertionPointToEnd(&after);
    Part trip(loop, inBody, index, carryInto(body));
    trip.followTrip();
    trip.emitTrip(0, INT64_MIN, INT64_MAX);

    Part epilogue(loop, inAfter, getEnd(), carryInto(after));
    epilogue.followTrip();
    if (latest > 0)
      epilogue.emitTrip(0, INT64_MIN, -1);
    // No next step computes beside the last MMAs.
    for (MmaWaitOp wait : after.getOps<MmaWaitOp>())
      wait.setAfterWork(false);
    auto results = scf::YieldOp::create(
        inAfter,
        llvm::map_to_vector(llvm::zip(loop.getRegionIterArgs(), finals),
                            [&](auto pair) {
                              auto [argument, last] = pair;
                              return latest > 0 ? epilogue.get({last, -1})
                                                : epilogue.get({argument, 0});
                            }));

    SmallVector<Value> inits, yields;
    for (size_t next = 0; next < carried.size(); ++next) {
      auto [value, iteration] = carried[next];
      inits.push_back(prologue.get({value, iteration + latest}));
      yields.push_back(trip.get({value, iteration + 1}));
    }
    scf::YieldOp::create(inBody, yields);

    auto expanded = scf::ForOp::create(
        b, Int(b, loop.getStep()) * latest + loop.getLowerBound(),
        loop.getUpperBound(), loop.getStep(), inits,
        [](OpBuilder &, Location, Value, ValueRange) {});
    expanded->setAttrs(loop->getAttrDictionary());
    // The other ping-pong consumer can start as soon as the last MMAs are under
    // way.
    if (passAfterLoop)
      passAfterLoop->moveAfter(expanded);
    splice(body, expanded.getBody()->getArguments(), *expanded.getBody(),
           expanded.getBody()->end());
    splice(after, expanded.getResults(), *b.getInsertionBlock(),
           b.getInsertionPoint());
    dropUnusedAccumulators(expanded);
    SmallVector<Value> values(results.getOperands());
    results.erase();
    return values;
  }

  /// The index that follows the last iteration's.
  Value getEnd() {
    Int lower(b, loop.getLowerBound()), step(b, loop.getStep());
    if (latest == 0 || isOneInteger(Value(step)))
      return loop.getUpperBound();
    return (Int(b, loop.getUpperBound()) - lower - 1) / step * step + step +
           lower;
  }

  static void splice(Block &from, ValueRange arguments, Block &to,
                     Block::iterator place) {
    for (auto [argument, value] :
         llvm::zip_equal(from.getArguments(), arguments))
      argument.replaceAllUsesWith(value);
    to.getOperations().splice(place, from.getOperations());
  }

  /// An accumulator that has gone on to the next MMA is still in flight.
  static void dropUnusedAccumulators(scf::ForOp expanded) {
    for (MmaWaitOp wait : llvm::to_vector(expanded.getOps<MmaWaitOp>())) {
      if (!wait->use_empty())
        continue;
      ImplicitLocOpBuilder at(wait.getLoc(), wait);
      MmaWaitOp::create(at, TypeRange(), wait.getPending(), ValueRange());
      wait.erase();
    }
  }

  scf::ForOp loop;
  ImplicitLocOpBuilder b;
  /// What the loop's results are in its last iteration.
  SmallVector<Value> finals;
  int64_t earliest = 0, latest = 0;
  PassTurnOp passAfterLoop;
};
} // namespace

/// Expands an early `produce` over the kernel's persistent loop. It is in that
/// loop, or in one of constant length directly inside it.
static LogicalResult expandAcrossWork(ProduceOp produce) {
  auto loop = dyn_cast<scf::ForOp>(produce->getParentOp());
  scf::ForOp work = loop ? getContinuedLoop(loop) : nullptr;
  int64_t distance = -getStage(produce);
  if (!work || !work.isDefinedOutsideOfLoop(produce.getRing()) ||
      distance < 1 || distance >= produce.getRing().getType().getDepth() ||
      !canRunEarly(produce, work, loop, isMemoryEffectFree))
    return produce.emitOpError("cannot continue into the next work tile");
  int64_t length =
      loop == work ? 1 : *getConstantIntValue(loop.getUpperBound());

  auto emit = [&](ImplicitLocOpBuilder &b, Value from, Int position) {
    Int piece = position / length * work.getStep() + from;
    Int exists = piece.lessSigned(work.getUpperBound());
    IRMapping made;
    made.map(loop.getInductionVar(),
             Value((position % length).to(loop.getStep().getType())));
    // Only indices that the loops will reach are tried, so a division is safe.
    made.map(work.getInductionVar(), Value(exists.select(piece, from)));
    auto get = [&](Value value, auto &self) -> Value {
      if (Operation *op = value.getDefiningOp();
          !made.contains(value) && !work.isDefinedOutsideOfLoop(value))
        made.map(op->getResults(), cloneWith(b, op, [&](Value input) {
                                     return self(input, self);
                                   })->getResults());
      return made.lookupOrDefault(value);
    };
    auto copy = cast<ProduceOp>(
        cloneWith(b, produce, [&](Value input) { return get(input, get); }));
    copy.getConditionMutable().assign(exists);
    copy->removeAttr(kStageAttrName);
    copy->removeAttr(kContinuesAttrName);
  };
  ImplicitLocOpBuilder b(produce.getLoc(), work);
  for (int64_t step : llvm::seq(distance))
    emit(b, work.getLowerBound(), Int::i32(b, step));
  b.setInsertionPoint(produce);
  Int position = Int::i32(b, distance);
  if (loop != work)
    position = position + Int(b, loop.getInductionVar()).toI32();
  emit(b, work.getInductionVar(), position);
  produce.erase();
  return success();
}

namespace {
struct ExpandStages : tile::impl::TileExpandStagesBase<ExpandStages> {
  void runOnOperation() override {
    if (failed(expandRoles(getOperation())))
      return signalPassFailure();
    // Outer loops come first, since a `tile.order` counts the ops around it.
    auto findLoop = [&] {
      scf::ForOp found;
      getOperation().walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
        if (llvm::any_of(llvm::make_pointer_range(*loop.getBody()),
                         getLoopStage))
          found = loop;
        return found ? WalkResult::interrupt() : WalkResult::advance();
      });
      return found;
    };
    while (scf::ForOp loop = findLoop())
      if (failed(Expander(loop).run()))
        return signalPassFailure();
    auto acrossWork = [](ProduceOp produce) -> WalkResult {
      return produce->hasAttr(kContinuesAttrName) ? expandAcrossWork(produce)
                                                  : success();
    };
    if (getOperation().walk(acrossWork).wasInterrupted())
      return signalPassFailure();
    // A loop whose presets are all 0 has stayed as it was.
    getOperation().walk([](scf::ForOp loop) { dropStages(loop); });
  }
};
} // namespace
