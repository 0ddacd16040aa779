//===- RuntimeCalls.cpp - Calls of the runtime ----------------------------===//

#include "RuntimeCalls.h"
#include "tc/Dialect/Tile/Utils/Arithmetic.h"
#include "tc/Dialect/Tile/Utils/PatchViews.h"
#include "tc/Dialect/Tile/Utils/Resident.h"
#include "tc/Runtime/HostAbi.h"
#include "tc/Target/Chip.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::tc;
using tile::Int;

RuntimeCalls::RuntimeCalls(ImplicitLocOpBuilder &b, SymbolTable &symbols,
                           func::FuncOp function)
    : b(b), symbols(symbols), function(function), converter(b.getContext()),
      pointer(LLVM::LLVMPointerType::get(b.getContext())) {}

Value RuntimeCalls::call(StringRef name, Type result, ValueRange operands) {
  SmallVector<Value> all{function.getArgument(0)};
  llvm::append_range(all, operands);
  auto callee = symbols.lookup<func::FuncOp>(name);
  if (!callee) {
    callee = func::FuncOp::create(
        b.getLoc(), name,
        b.getFunctionType(ValueRange(all).getTypes(), result));
    callee.setPrivate();
    symbols.insert(callee);
  }
  return func::CallOp::create(b, callee, all).getResult(0);
}

Value RuntimeCalls::allocate(Type type, int64_t count, unsigned alignment) {
  // At the entry, so that a loop does not grow the stack.
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&function.front());
  return LLVM::AllocaOp::create(b, pointer, type, Int::i64(b, count),
                                alignment);
}

Value RuntimeCalls::makeArray(ValueRange values) {
  Type type = values.empty() ? pointer : values.front().getType();
  Value array = allocate(type, std::ssize(values));
  for (auto [index, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(
        b, value,
        LLVM::GEPOp::create(b, pointer, type, array, LLVM::GEPArg(index)));
  return array;
}

Value RuntimeCalls::makeString(StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global) {
    // The table would find a free name by trying every number in turn.
    std::string name =
        llvm::formatv("{0}.text.{1}", function.getName(), strings.size());
    OpBuilder detached(b.getContext());
    global = LLVM::GlobalOp::create(
        detached, b.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        b.getStringAttr(text.str() + '\0'));
    symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(b, global);
}

Value RuntimeCalls::describe(tile::KernelOp kernel) {
  std::string name = (kernel.getSymName() + ".launch").str();
  if (auto known = symbols.lookup<LLVM::GlobalOp>(name))
    return LLVM::AddressOfOp::create(b, known);
  Type i32 = b.getI32Type();
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               {pointer, i32, i32, i32});
  OpBuilder detached(b.getContext());
  auto global =
      LLVM::GlobalOp::create(detached, b.getLoc(), type, /*isConstant=*/true,
                             LLVM::Linkage::Private, name, Attribute());
  symbols.insert(global);
  {
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&global.getInitializerRegion());
    SmallVector<Value> fields{makeString(kernel.getSymName())};
    for (int64_t number :
         {kernel.getBlockWarps() * kLanesPerWarp, kernel.getClusterSize(),
          static_cast<int64_t>(*kernel.getSharedBytes())})
      fields.push_back(LLVM::ConstantOp::create(b, i32, number));
    Value value = LLVM::PoisonOp::create(b, type);
    for (auto [index, field] : llvm::enumerate(fields))
      value = LLVM::InsertValueOp::create(b, value, field,
                                          static_cast<int64_t>(index));
    LLVM::ReturnOp::create(b, value);
  }
  return LLVM::AddressOfOp::create(b, global);
}

Value RuntimeCalls::toDescriptor(Value memref) {
  return UnrealizedConversionCastOp::create(
             b, converter.convertType(memref.getType()), memref)
      .getResult(0);
}

Value RuntimeCalls::fromDescriptor(Value descriptor, Type type) {
  return UnrealizedConversionCastOp::create(b, type, descriptor).getResult(0);
}

Value RuntimeCalls::makeMemRef(MemRefType type, Value data, ValueRange sizes) {
  SmallVector<Value> fields{data, data, Int::i64(b, 0)}, strides;
  llvm::append_range(fields, sizes);
  Int stride = Int::i64(b, 1);
  for (Value size : llvm::reverse(sizes))
    strides.push_back(std::exchange(stride, stride * size));
  llvm::append_range(fields, llvm::reverse(strides));
  return fromDescriptor(
      MemRefDescriptor::pack(b, b.getLoc(), converter, type, fields), type);
}

/// The address of a field of the `index`th `TcTensor`.
Value RuntimeCalls::getField(int64_t index, ArrayRef<int32_t> path) {
  Type tensor = LLVM::LLVMStructType::getLiteral(
      b.getContext(),
      {pointer, LLVM::LLVMArrayType::get(b.getI64Type(), TC_MAX_RANK)});
  SmallVector<LLVM::GEPArg> indices{static_cast<int32_t>(index)};
  indices.append(path.begin(), path.end());
  return LLVM::GEPOp::create(b, pointer, tensor, function.getArgument(1),
                             indices);
}

Value RuntimeCalls::getArgument(int64_t index, Type type) {
  Value data = LLVM::LoadOp::create(b, pointer, getField(index, {0}));
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return Int(b, LLVM::LoadOp::create(b, converter.convertType(type), data))
        .to(type);
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(memref.getShape()))
    sizes.push_back(ShapedType::isStatic(size)
                        ? Value(Int::i64(b, size))
                        : LLVM::LoadOp::create(
                              b, b.getI64Type(),
                              getField(index, {1, static_cast<int32_t>(dim)})));
  return makeMemRef(memref, data, sizes);
}

void RuntimeCalls::setSizes(int64_t index, ValueRange sizes) {
  for (auto [dim, size] : llvm::enumerate(sizes))
    LLVM::StoreOp::create(b, Int(b, size).toI64(),
                          getField(index, {1, static_cast<int32_t>(dim)}));
}

Value RuntimeCalls::getWorkspace(MemRefType type, Value bytes) {
  return makeMemRef(type, call("tcrtWorkspace", pointer, bytes), bytes);
}

static SmallVector<Value> getSizes(ImplicitLocOpBuilder &b, MemRefType type) {
  return llvm::map_to_vector(type.getShape(), [&](int64_t size) -> Value {
    return Int::i64(b, size);
  });
}

Value RuntimeCalls::getConstant(TypedValue<MemRefType> onHost) {
  MemRefType type = onHost.getType();
  Value data =
      call("tcrtConstant", pointer,
           {LLVM::IntToPtrOp::create(b, pointer, getAddress(onHost)),
            Int::i64(b, type.getNumElements() * tile::getElementBytes(type))});
  return makeMemRef(type, data, getSizes(b, type));
}

Value RuntimeCalls::getChirpSpectrum(ChirpSpectrumOp op) {
  SmallVector<Value> factors = getSizes(b, op.getType());
  bool inF64 = op.getType().getElementType().isInteger(128);
  Value data =
      call(inF64 ? "tcrtChirpSpectrumF64" : "tcrtChirpSpectrum", pointer,
           {Int::i64(b, op.getLength()), Int::i32(b, std::ssize(factors)),
            makeArray(factors)});
  return makeMemRef(op.getType(), data, factors);
}

Value RuntimeCalls::getAssertionFlag(AssertionFlagOp op) {
  return makeMemRef(
      op.getType(),
      call("tcrtAssertionFlag", pointer, makeString(op.getMessage())), {});
}

Value RuntimeCalls::getAddress(Value memref) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, memref);
  Int base(b, memref::ExtractAlignedPointerAsIndexOp::create(b, memref));
  return base.toI64() + Int::i64(b, metadata.getConstifiedMixedOffset()) *
                            tile::getElementBytes(memref.getType());
}

Value RuntimeCalls::read(TypedValue<MemRefType> memref) {
  Value word = call("tcrtRead", b.getI64Type(),
                    {LLVM::IntToPtrOp::create(b, pointer, getAddress(memref)),
                     Int::i32(b, tile::getElementBytes(memref.getType()))});
  return Int(b, word).to(memref.getType().getElementType());
}

Value RuntimeCalls::isRunning() {
  return Int(b, call("tcrtIsRunning", b.getI32Type(), {})).equals(1);
}

Value RuntimeCalls::status() { return call("tcrtStatus", b.getI32Type(), {}); }

void RuntimeCalls::require(Value condition, const Twine &message) {
  if (!matchPattern(condition, m_One()))
    call("tcrtRequire", b.getI32Type(),
         {Int(b, condition).toI32(), makeString(message.str())});
}

Value RuntimeCalls::encodeMap(tile::TensorMapOp op) {
  auto metadata = memref::ExtractStridedMetadataOp::create(b, op.getSource());
  SmallVector<Value> sizes, strides, box;
  for (OpFoldResult size : metadata.getConstifiedMixedSizes())
    sizes.insert(sizes.begin(), Int::i64(b, size));
  for (OpFoldResult stride : metadata.getConstifiedMixedStrides())
    strides.insert(strides.begin(),
                   Int::i64(b, stride) *
                       tile::getElementBytes(op.getSource().getType()));
  box = {Int::i64(b, op.getBox()[1]), Int::i64(b, op.getBox()[0])};
  if (tile::hasPatches(op)) {
    box.back() = Int::i64(b, tile::kPatchWidth);
    box.push_back(Int::i64(b, op.getBox()[0] / tile::kPatchWidth));
  }
  tile::WindowAttr window = op.getWindowAttr();
  if (!window) {
    box.resize(sizes.size(), Int::i64(b, 1));
  } else if (std::ssize(sizes) > window.getRank() + 2) {
    // A batch lies beside the channels, and counts as more of them.
    sizes.front() = Int(b, sizes.front()) * sizes.back();
    sizes.pop_back();
    strides.pop_back();
  }
  int64_t swizzle = op.getSwizzle();

  Value map =
      allocate(b.getI8Type(), tile::kTensorMapBytes, tile::kTensorMapAlignment);
  SmallVector<Value> operands{
      map,
      LLVM::IntToPtrOp::create(b, pointer, getAddress(op.getSource())),
      Int::i32(b, std::ssize(sizes)),
      makeArray(sizes),
      makeArray(strides),
      makeArray(box),
      Int::i32(b, swizzle == kVectorBytes ? 0 : swizzle)};
  StringRef name = op.getTf32() ? "tcrtEncodeTf32Map" : "tcrtEncodeTiledMap";
  if (window) {
    SmallVector<Value> entries;
    for (const tile::WindowDim &dim : llvm::reverse(window.getDims()))
      for (int64_t entry : {-dim.before, dim.getOverhang(), dim.stride})
        entries.push_back(Int::i32(b, entry));
    operands.append({makeArray(entries), Int::i32(b, op.getTf32())});
    name = "tcrtEncodeIm2colMap";
  }
  call(name, b.getI32Type(), operands);
  return map;
}

void RuntimeCalls::launch(tile::KernelOp kernel, ValueRange arguments,
                          Value clusters) {
  Value description = describe(kernel);
  if (kernel.getPersistent()) {
    Value most = call("tcrtResidentClusters", b.getI64Type(), description);
    // No cluster waits for another, so more than fit the device do no harm.
    if (auto multiple =
            kernel->getAttrOfType<IntegerAttr>(tile::kGridMultipleAttrName)) {
      int64_t unit = multiple.getValue().getSExtValue();
      most = (Int(b, most) / unit).maxSigned(1) * unit;
    }
    clusters = Int(b, clusters).minSigned(most);
  }

  // A kernel takes a memref as upstream's lowering spells it: field by field.
  SmallVector<Value> parameters;
  for (Value argument : arguments) {
    if (argument.getType() == pointer) {
      parameters.push_back(argument);
      continue;
    }
    SmallVector<Value> fields;
    if (auto type = dyn_cast<MemRefType>(argument.getType())) {
      MemRefDescriptor::unpack(b, b.getLoc(), toDescriptor(argument), type,
                               fields);
    } else {
      fields.push_back(argument);
    }
    for (Value field : fields)
      LLVM::StoreOp::create(b, field,
                            parameters.emplace_back(allocate(field.getType())));
  }
  bool isEarly = !kernel.getOps<tile::AwaitGridOp>().empty();
  call(isEarly ? "tcrtLaunchEarly" : "tcrtLaunch", b.getI32Type(),
       {description, clusters, makeArray(parameters)});
}
