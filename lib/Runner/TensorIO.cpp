//===- TensorIO.cpp - Tensors from and to the user ------------------------===//

#include "tc/Runner/TensorIO.h"
#include "tc/Runner/Npy.h"
#include "tc/Runner/Tool.h"
#include "tc/Support/Error.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::tc;

namespace {
/// Converts a user's values to a tensor's element type, one after the other.
class Filler {
public:
  explicit Filler(Tensor &tensor) : tensor(tensor) {}

  /// Returns false for a value that the element type cannot stand for.
  bool append(std::complex<Number> value) {
    const NumberFormat &format = tensor.getFormat();
    if (value.imag() != 0 ||
        (format.isInteger() && !format.fits(value.real()))) {
      refused = value;
      return false;
    }
    tensor.set(next, value.real());
    overflows +=
        std::isfinite(value.real()) && !std::isfinite(tensor.get(next));
    ++next;
    return true;
  }

  llvm::Error finish(StringRef origin) {
    Type type = tensor.getType().getElementType();
    if (refused) {
      std::string text;
      llvm::raw_string_ostream stream(text);
      stream << llvm::format("%.16Lg", refused->real());
      if (refused->imag() != 0)
        stream << llvm::format("%+.16Lgj", refused->imag());
      return makeError("the value {0} at {1} does not fit {2}", text,
                       tensor.describeIndex(next), type);
    }
    if (overflows > 0)
      llvm::WithColor::warning()
          << origin << ": " << overflows << " of " << tensor.size()
          << " values overflow " << type << "\n";
    return llvm::Error::success();
  }

private:
  Tensor &tensor;
  int64_t next = 0, overflows = 0;
  std::optional<std::complex<Number>> refused;
};
} // namespace

RankedTensorType tc::getTensorType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor : RankedTensorType::get({}, type);
}

/// "2x?xf16".
static std::string spell(RankedTensorType type) {
  std::string text;
  for (int64_t size : type.getShape())
    text += ShapedType::isDynamic(size) ? "?x" : std::to_string(size) + "x";
  return text + llvm::formatv("{0}", type.getElementType()).str();
}

llvm::Expected<RankedTensorType> tc::readType(StringRef text, Type type) {
  RankedTensorType wanted = getTensorType(type);
  StringRef rest = text.trim();
  SmallVector<int64_t> shape;
  for (int64_t size = 0; !rest.empty() && llvm::isDigit(rest.front());
       shape.push_back(size))
    if (rest.consumeInteger(10, size) || !rest.consume_front("x"))
      break;
  if (failed(verifyCompatibleShape(shape, wanted.getShape())) ||
      text.trim() != spell(wanted.clone(shape)))
    return makeError(
        "expected @FILE.npy or {0}=VALUES{1}, not '{2}'", spell(wanted),
        wanted.hasStaticShape() ? "" : " with a size for each ?", text);
  return wanted.clone(shape);
}

static llvm::Expected<Tensor> readNpy(StringRef path, Type type) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  llvm::Expected<NpyArray> array = NpyArray::parse((*file)->getBuffer());
  if (!array)
    return array.takeError();
  RankedTensorType wanted = getTensorType(type);
  if (failed(verifyCompatibleShape(array->getShape(), wanted.getShape())))
    return makeError("it has the shape ({0}), but {1} is needed",
                     llvm::iterator_range(array->getShape()), type);

  llvm::Expected<Tensor> tensor =
      Tensor::create(wanted.clone(array->getShape()));
  if (!tensor)
    return tensor;
  Filler filler(*tensor);
  array->forEach(
      [&](std::complex<Number> value) { return filler.append(value); });
  if (llvm::Error error = filler.finish(path))
    return error;
  return tensor;
}

static llvm::Expected<Tensor> readInline(StringRef text, Type type) {
  auto [name, list] = text.split('=');
  llvm::Expected<RankedTensorType> given = readType(name, type);
  if (!given)
    return given.takeError();
  llvm::Expected<Tensor> tensor = Tensor::create(*given);
  if (!tensor)
    return tensor;

  SmallVector<StringRef> words;
  llvm::SplitString(list, words, ", \t\r\n[]");
  int64_t count = words.size();
  if (count != 1 && count != tensor->size())
    return makeError("{0} takes {1} values, or one for all, but has {2}", name,
                     tensor->size(), count);
  SmallVector<Number> values(count);
  for (auto [word, value] : llvm::zip_equal(words, values)) {
    // A float is read as a double, since one rounding more could change it.
    double real = 0;
    if (!llvm::to_float(word, value) || !llvm::to_float(word, real))
      return makeError("'{0}' is not a number", word);
    if (!tensor->getFormat().isInteger())
      value = real;
  }

  Filler filler(*tensor);
  for (int64_t i = 0; i < tensor->size(); ++i)
    if (!filler.append(values[count == 1 ? 0 : i]))
      break;
  if (llvm::Error error = filler.finish(name))
    return error;
  return tensor;
}

llvm::Expected<Tensor> tc::readTensor(StringRef specification, Type type) {
  if (!specification.consume_front("@"))
    return readInline(specification, type);
  llvm::Expected<Tensor> tensor = readNpy(specification, type);
  if (!tensor)
    return withContext("cannot use '" + specification + "'",
                       tensor.takeError());
  return tensor;
}

llvm::Error tc::writeTensor(StringRef path, const Tensor &tensor) {
  RankedTensorType type = tensor.getType();
  const NumberFormat &format = tensor.getFormat();
  bool inNumPy =
      format.isInteger() ||
      isa<Float16Type, Float32Type, Float64Type>(type.getElementType());
  if (!inNumPy) {
    llvm::Expected<Tensor> wide =
        Tensor::create(type.clone(Float32Type::get(type.getContext())));
    if (!wide)
      return wide.takeError();
    for (int64_t i = 0; i < tensor.size(); ++i)
      wide->set(i, tensor.get(i));
    return writeTensor(path, *wide);
  }
  std::string dtype =
      (format.isInteger() ? "<i" : "<f") + std::to_string(format.getBytes());
  if (format.getWidth() == 1)
    dtype = "|b1";
  ArrayRef<char> bytes = tensor.getBytes();
  return writeFile(path, {makeNpyHeader(dtype, type.getShape()),
                          StringRef(bytes.data(), bytes.size())});
}

void tc::fillRandomly(Tensor &tensor, Distribution distribution,
                      std::mt19937_64 &generator) {
  auto fill = [&](auto draw) {
    for (auto [first, count] : tensor.getSpans())
      for (int64_t i = first; i < first + count; ++i)
        tensor.set(i, draw(generator));
  };
  const NumberFormat &format = tensor.getFormat();
  if (distribution == Distribution::Integers && format.getWidth() > 1)
    fill(std::uniform_int_distribution<int>(-3, 3));
  else if (format.isInteger())
    fill(std::uniform_int_distribution(format.getMin(), format.getMax()));
  else
    fill(std::normal_distribution<double>());
}
