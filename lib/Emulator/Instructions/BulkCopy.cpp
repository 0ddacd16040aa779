//===- BulkCopy.cpp - cp.async.bulk, the tensor memory accelerator --------===//
//
// A copy passes through an image of the bytes in their logical order. One side
// walks global memory, by a tensor map or in a straight line. The other applies
// the swizzle and makes the accesses to shared memory.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Instructions.h"
#include "Machine/Addressing.h"
#include "Machine/TensorMap.h"

namespace tc::emulator {
namespace {

using Position = std::array<int64_t, maxTensorRank>;

/// The global side of a copy, or the shared source of a copy between blocks.
struct Region {
  std::optional<TensorMap> map;
  Position corner{};
  /// In im2col mode, the filter tap: what is added to each filter position.
  Position tap{};
  uint64_t address = 0, size = 0;

  unsigned swizzleBytes() const { return map ? map->swizzleBytes : 0; }
  /// A swizzle's pattern repeats after eight rows.
  uint32_t sharedAlignment() const {
    return map ? std::max(128u, 8 * swizzleBytes()) : 16;
  }
};

class Image {
public:
  explicit Image(size_t size) : storage(2 * size) {}
  Bytes bytes() {
    return {storage.data(), storage.data() + storage.size() / 2};
  }

private:
  std::vector<uint8_t> storage;
};

struct BulkCopy {
  Region readRegion(Warp &warp, unsigned lane) const;
  void readTap(Warp &warp, unsigned lane, Region &region) const;
  void load(Warp &warp, unsigned lane) const;
  /// `lanes` are all that execute the instruction.
  void store(Warp &warp, unsigned lane, Mask lanes) const;
  void touch(Warp &warp, unsigned lane, bool isWrite) const;

  /// `far` is the region's address or its tensor map's.
  Space sharedSpace = Space::Shared, farSpace = Space::Global;
  Address shared, far, barrier;
  std::vector<Reg> coordinates, im2colOffsets;
  Reg size;
  std::optional<Reg> multicastMask;
};

} // namespace

static uint64_t boxCount(const TensorMap &map, unsigned axis) {
  return ceilDiv(map.box[axis], map.steps[axis]);
}

/// Moves `at` to the region's next row. A box is walked in row-major order. So
/// is im2col's bounding box, but from anywhere in it and on through the images.
static void advance(const Region &region, Position &at) {
  const TensorMap &map = *region.map;
  for (unsigned axis = 1; axis < map.rank; ++axis) {
    at[axis] += map.steps[axis];
    if (axis + 1 == map.rank)
      return;
    int64_t first =
        map.isIm2col() ? map.firstPosition(axis) : region.corner[axis];
    int64_t last =
        map.isIm2col() ? map.lastPosition(axis) : first + map.box[axis] - 1;
    if (at[axis] <= last)
      return;
    at[axis] = first;
  }
}

/// Calls `visit(offset, address, length)` for each run of the region that lies
/// inside its tensor. `offset` is the run's place in the image.
template <typename Visit>
static void forEachRun(const Region &region, Visit visit) {
  if (!region.map)
    return visit(0, region.address, region.size);
  const TensorMap &map = *region.map;
  int64_t left = region.corner[0];
  int64_t first = std::max<int64_t>(left, 0);
  int64_t last = std::min<int64_t>(left + map.box[0], map.extents[0]);
  uint64_t rowBytes = map.box[0] * map.elementBytes;
  Position at = region.corner;
  for (uint64_t row = 0; first < last && row < region.size / rowBytes;
       ++row, advance(region, at)) {
    uint64_t address = map.address + first * map.elementBytes;
    bool isInside = true;
    for (unsigned axis = 1; axis < map.rank; ++axis) {
      uint64_t index = at[axis] + region.tap[axis];
      isInside &= index < map.extents[axis];
      address += index * map.strides[axis - 1];
    }
    if (isInside)
      visit(row * rowBytes + (first - left) * map.elementBytes, address,
            (last - first) * map.elementBytes);
  }
}

void BulkCopy::readTap(Warp &warp, unsigned lane, Region &region) const {
  const TensorMap &map = *region.map;
  for (unsigned axis = 1; axis + 1 < map.rank; ++axis) {
    int64_t position = region.corner[axis];
    if (position < map.firstPosition(axis) || position > map.lastPosition(axis))
      warp.fault(Status::IllegalInstruction, lane, "the filter position ",
                 position, " is outside the bounding box, which goes from ",
                 map.firstPosition(axis), " to ", map.lastPosition(axis));
    region.tap[axis] = uint16_t(warp.regs.get(im2colOffsets[axis - 1], lane));
    if (region.tap[axis] >> im2colBits(map.rank))
      warp.fault(Status::IllegalInstruction, lane, "the im2col offset ",
                 region.tap[axis], " does not fit ", im2colBits(map.rank),
                 " bits");
  }
}

Region BulkCopy::readRegion(Warp &warp, unsigned lane) const {
  Region region;
  region.address = warp.address(far, lane);
  if (coordinates.empty()) {
    region.size = warp.regs.get(size, lane);
    if (region.size % 16)
      warp.fault(Status::MisalignedAddress, lane,
                 "misaligned size: ", region.size,
                 " bytes are not a multiple of 16");
    return region;
  }

  Place place =
      locate(warp, lane, farSpace, region.address, sizeof(TensorMap), 64);
  TensorMap &map = region.map.emplace();
  place.bytes.read(&map, sizeof(map));
  if (place.space == Space::Global)
    warp.cluster.touched[Use::Read].add(place.address, sizeof(map));
  if (place.space == Space::Local || place.block)
    warp.fault(Status::IllegalAddress, lane,
               "a tensor map must be a grid constant or lie in global memory");
  if (map.checksum != map.computeChecksum() ||
      map.isIm2col() == im2colOffsets.empty())
    warp.fault(Status::IllegalInstruction, lane,
               "the operand is not a tensor map from cuTensorMapEncode",
               im2colOffsets.empty() ? "Tiled" : "Im2col");
  if (map.rank != coordinates.size())
    warp.fault(Status::IllegalInstruction, lane, "the tensor map has rank ",
               map.rank, ", not ", coordinates.size());
  unsigned rowBytes = map.box[0] * map.elementBytes;
  if (map.swizzleBytes && rowBytes != map.swizzleBytes)
    warp.fault(Status::NotSupported, lane,
               "the emulator does not model a box of ", rowBytes,
               " bytes under a swizzle of ", map.swizzleBytes);

  region.size = map.elementBytes;
  for (unsigned axis = 0; axis < map.rank; ++axis) {
    region.corner[axis] = int32_t(warp.regs.get(coordinates[axis], lane));
    region.size *= boxCount(map, axis);
  }
  if (map.isIm2col()) {
    region.size = uint64_t(rowBytes) * map.pixels;
    readTap(warp, lane, region);
  }
  if (region.corner[0] * map.elementBytes % 16)
    warp.fault(Status::MisalignedAddress, lane,
               "misaligned box: the coordinate ", region.corner[0],
               " does not land on a multiple of 16 bytes");
  return region;
}

/// Checks and records the read of a copy's source in shared memory.
static void readShared(Warp &warp, unsigned lane, const Place &source,
                       uint64_t size, Agent agent, uint32_t time) {
  Accessor accessor = warp.accessor(AccessKind::BulkRead, lane);
  accessor.access.agent = agent;
  accessor.access.time = time;
  warp.block.races.access(source.address, size, accessor);
}

static void gather(Warp &warp, unsigned lane, const Region &region,
                   Bytes image) {
  image.fill(0, region.size);
  if (region.map && region.map->fillsWithNan)
    for (uint64_t at = 0; at < region.size; at += 2)
      (image + at).write("\xf7\x7f", 2);
  forEachRun(region, [&](uint64_t offset, uint64_t address, uint64_t length) {
    warp.cluster.bulkStores.checkRead(warp, lane, address, length);
    Bytes run = image + offset;
    run.copyFrom(locate(warp, lane, Space::Global, address, length, 16).bytes,
                 length);
    countGlobalRun(warp, address, length, /*isWrite=*/false);
    if (region.map && region.map->roundsToTf32)
      for (uint64_t at = 0; at < length; at += 4) {
        uint32_t bits = tf32Format.encode(loadAs<float>(run.data + at)) << 13;
        std::memcpy(run.data + at, &bits, 4);
      }
  });
}

void BulkCopy::load(Warp &warp, unsigned lane) const {
  Region region = readRegion(warp, lane);
  Place target = locate(warp, lane, sharedSpace, warp.address(shared, lane),
                        region.size, region.sharedAlignment());
  Place signal =
      locate(warp, lane, sharedSpace, warp.address(barrier, lane), 8, 8);
  if (!multicastMask && signal.block != target.block)
    warp.hazard(lane,
                "the mbarrier must lie in the block that the copy writes to");
  Mask ranks = multicastMask ? warp.regs.get(*multicastMask, lane)
                             : laneBit(target.block->rank);
  if (!ranks || ranks >> warp.cluster.blocks.size())
    warp.fault(Status::IllegalInstruction, lane, "the multicast mask ",
               hex(ranks), " does not fit a cluster of ",
               warp.cluster.blocks.size(), " blocks");

  Image image(region.size);
  std::optional<Place> source;
  if (farSpace == Space::Shared) {
    source = locate(warp, lane, farSpace, region.address, region.size, 16);
    image.bytes().copyFrom(source->bytes, region.size);
  } else {
    gather(warp, lane, region, image.bytes());
  }

  for (unsigned rank : LanesOf{ranks}) {
    Block &block = warp.cluster.blocks[rank];
    if (&block != &warp.block)
      block.noteRemoteAccess(warp, lane);
    MBarrier &completion =
        block.mbarrier(warp, lane, signal.address, /*forCopy=*/true);
    completion.arrivals.raise(warp.agent(Track::Progress),
                              warp.time(Track::Progress));
    Accessor accessor = warp.accessor(AccessKind::BulkWrite, lane);
    completion.beginCopy(accessor.access);
    if (source)
      readShared(warp, lane, *source, region.size, accessor.access.agent,
                 accessor.access.time);
    block.races.access(target.address, region.size, accessor);
    warp.counters().sharedAsyncBytes += region.size * (source ? 2 : 1);
    for (uint32_t at = 0; at < region.size; at += 16)
      block.shared(swizzle(target.address + at, region.swizzleBytes()))
          .copyFrom(image.bytes() + at, 16);
    warp.cluster.completeLater(completion, accessor.access, region.size);
  }
}

void BulkCopy::store(Warp &warp, unsigned lane, Mask lanes) const {
  Region region = readRegion(warp, lane);
  if (std::ranges::min(region.corner) < 0)
    warp.fault(Status::IllegalInstruction, lane,
               "a tensor store cannot start at a negative coordinate");
  Place source = locate(warp, lane, sharedSpace, warp.address(shared, lane),
                        region.size, region.sharedAlignment());
  readShared(warp, lane, source, region.size, warp.agent(Track::BulkRead),
             warp.bulkReadGroups.issue(laneBit(lane), warp.current->line));
  // CUTLASS has a whole warp issue one store, for which the source need be read
  // only once.
  if (lane == firstLane(lanes) ||
      warp.address(shared, lane) != warp.address(shared, firstLane(lanes)))
    warp.counters().sharedAsyncBytes += region.size;
  Access write = warp.accessor(AccessKind::BulkWrite, lane).access;
  write.agent = warp.agent(Track::BulkWrite);
  write.time = warp.bulkWriteGroups.issue(laneBit(lane), write.line);
  Image image(region.size);
  for (uint32_t at = 0; at < region.size; at += 16)
    (image.bytes() + at)
        .copyFrom(warp.block.shared(
                      swizzle(source.address + at, region.swizzleBytes())),
                  16);

  forEachRun(region, [&](uint64_t offset, uint64_t address, uint64_t length) {
    Bytes target = locate(warp, lane, Space::Global, address, length, 16).bytes;
    if (!(image.bytes() + offset).isDefined(length))
      warp.cluster.reportLater([&] {
        warp.hazard(
            lane, "an uninitialised value reaches global memory, from the ",
            length, " bytes at shared address ", hex(source.address + offset));
      });
    target.copyFrom(image.bytes() + offset, length);
    warp.cluster.bulkStores.record(address, length, write);
    countGlobalRun(warp, address, length, /*isWrite=*/true);
    // An H100 is reported to write on to the next multiple of 16 bytes.
    for (uint64_t at = length;
         at % 16 && warp.lastAllocation->contains(address + at, 1); ++at)
      target.defined[at] = 0;
  });
}

void BulkCopy::touch(Warp &warp, unsigned lane, bool isWrite) const {
  Region region = readRegion(warp, lane);
  SectorSet *set = findOpenSectors(
      warp, region.map ? region.map->address : region.address, isWrite);
  if (set)
    forEachRun(region, [&](uint64_t, uint64_t address, uint64_t length) {
      if (set->allocation.contains(address, length))
        set->add(address, length);
    });
}

Action decodeBulkCopy(Decoder &d) {
  unsigned rank = 0;
  bool isIm2col = false;
  if (d.accept("tensor")) {
    rank = 1 + d.expectOneOf({"1d", "2d", "3d", "4d", "5d"});
    isIm2col = !d.accept("tile") && d.accept("im2col");
    if ((isIm2col && rank < 3) || d.has("im2col_no_offs"))
      d.refuseForm();
  }
  bool hasPolicy = decodeCacheHints(d), isPrefetch = d.accept("prefetch");
  Space to = d.space(), from = isPrefetch ? Space::Global : d.space();
  bool isStore = to == Space::Global && !isPrefetch;

  BulkCopy op;
  op.sharedSpace = isStore ? from : to;
  op.farSpace = rank ? Space::Generic : isStore ? to : from;
  auto takeFar = [&] {
    if (rank)
      std::tie(op.far, op.coordinates) = d.tensorAddress(rank, op.farSpace);
    else
      op.far = decodeAddress(d, op.farSpace);
  };

  if (isPrefetch) {
    d.expect("L2");
    takeFar();
  } else if (isStore) {
    d.expect("bulk_group");
    if (from != Space::Shared || isIm2col)
      d.refuseForm();
    takeFar();
    op.shared = decodeAddress(d, op.sharedSpace);
  } else {
    d.expect("mbarrier::complete_tx::bytes");
    bool betweenBlocks =
        !rank && to == Space::SharedCluster && from == Space::Shared;
    if ((to != Space::Shared && to != Space::SharedCluster) ||
        (from != Space::Global && !betweenBlocks))
      d.refuseForm();
    if (to == Space::Shared)
      d.require(90, 86);
    op.shared = decodeAddress(d, op.sharedSpace);
    takeFar();
  }
  if (!rank)
    op.size = d.control(b32Type);
  bool isLoad = !isPrefetch && !isStore;
  if (isLoad)
    op.barrier = decodeAddress(d, op.sharedSpace);
  if (isIm2col)
    op.im2colOffsets = d.controls(b16Type, rank - 2);
  if (isLoad && to == Space::SharedCluster && d.accept("multicast::cluster"))
    op.multicastMask = d.control(b16Type);
  if (hasPolicy)
    d.control(b64Type);

  if (isPrefetch)
    return doNothing();
  if (op.farSpace != Space::Shared) {
    d.inst.touchInputs = {op.far.base, op.size};
    for (const auto *regs : {&op.coordinates, &op.im2colOffsets})
      std::ranges::copy(*regs, std::back_inserter(d.inst.touchInputs));
    d.inst.touch = [=](Warp &warp, Mask lanes) {
      for (unsigned lane : LanesOf{lanes})
        op.touch(warp, lane, isStore);
    };
  }
  return [=](Warp &warp, Mask lanes) {
    warp.idleTurns = 0;
    for (unsigned lane : LanesOf{lanes})
      isStore ? op.store(warp, lane, lanes) : op.load(warp, lane);
  };
}

} // namespace tc::emulator
