//===- TensorIO.cpp - Tensors from and to the user ------------------------===//

#include "tc/Runner/TensorIO.h"
#include "tc/Runner/Npy.h"
#include "tc/Support/Error.h"
#include "tc/Support/OutputFiles.h"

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
    if ((value.imag() != 0 && !format.isComplex()) ||
        (format.isInteger() && !format.fits(value.real()))) {
      refused = value;
      return false;
    }
    tensor.set(next, value);
    overflows += isFinite(value) && !isFinite(tensor.get(next));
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
  static bool isFinite(std::complex<Number> value) {
    return std::isfinite(value.real()) && std::isfinite(value.imag());
  }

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
  // MLIR's integers have no sign, and front ends export uint8 as i8.
  const NumberFormat &format = tensor->getFormat();
  bool keepsBits = format.isInteger() && array->isUnsigned(format.getWidth());
  array->forEach([&](std::complex<Number> value) {
    if (keepsBits && value.real() > format.getMax())
      value += 2 * Number(format.getMin());
    return filler.append(value);
  });
  if (llvm::Error error = filler.finish(path))
    return error;
  return tensor;
}

static std::optional<Number> parseReal(StringRef word, bool forInteger) {
  // A float is read as a double, since one rounding more could change it.
  Number wide = 0;
  double real = 0;
  if (word.empty() || !llvm::to_float(word, wide) ||
      !llvm::to_float(word, real))
    return std::nullopt;
  return forInteger ? wide : real;
}

/// Reads "1.5", "-2j" or "1e-3+2j", as Python does.
static std::optional<std::complex<Number>> parseNumber(StringRef word,
                                                       bool forInteger) {
  if (word.starts_with("(") && word.ends_with("j)"))
    word = word.drop_front().drop_back();
  if (!word.consume_back("j"))
    return parseReal(word, forInteger);
  // A sign may also be an exponent's, so each is tried as the parts' border.
  for (size_t border = 0; border != StringRef::npos;
       border = word.find_first_of("+-", border + 1)) {
    std::optional<Number> real =
        border == 0 ? 0 : parseReal(word.take_front(border), forInteger);
    std::optional<Number> imaginary =
        parseReal(word.drop_front(border), forInteger);
    if (real && imaginary)
      return std::complex(*real, *imaginary);
  }
  return std::nullopt;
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
  std::vector<std::complex<Number>> values;
  for (StringRef word : words) {
    auto value = parseNumber(word, tensor->getFormat().isInteger());
    if (!value)
      return makeError("'{0}' is not a number{1}", word,
                       tensor->getFormat().isComplex() ? " such as 1.5-2j"
                                                       : "");
    values.push_back(*value);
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

llvm::Error tc::writeTensor(OutputFiles &files, StringRef path,
                            const Tensor &tensor) {
  RankedTensorType type = tensor.getType();
  const NumberFormat &format = tensor.getFormat();
  Type element = type.getElementType();
  bool inNumPy = format.isComplex()
                     ? format.getWidth() >= 32
                     : format.isInteger() ||
                           isa<Float16Type, Float32Type, Float64Type>(element);
  if (!inNumPy) {
    Type f32 = Float32Type::get(type.getContext());
    llvm::Expected<Tensor> wide = Tensor::create(
        type.clone(format.isComplex() ? ComplexType::get(f32) : f32));
    if (!wide)
      return wide.takeError();
    for (int64_t i = 0; i < tensor.size(); ++i)
      wide->set(i, tensor.get(i));
    return writeTensor(files, path, *wide);
  }
  std::string dtype = (format.isInteger()   ? "<i"
                       : format.isComplex() ? "<c"
                                            : "<f") +
                      std::to_string(format.getBytes());
  if (format.getWidth() == 1)
    dtype = "|b1";
  ArrayRef<char> bytes = tensor.getBytes();
  return files.write(path, {makeNpyHeader(dtype, type.getShape()),
                            StringRef(bytes.data(), bytes.size())});
}

void tc::fillRandomly(Tensor &tensor, Distribution distribution,
                      std::mt19937_64 &generator) {
  const NumberFormat &format = tensor.getFormat();
  auto fill = [&](auto draw) {
    for (auto [first, count] : tensor.getSpans())
      for (int64_t i = first; i < first + count; ++i) {
        Number real = draw(generator);
        tensor.set(i, {real, format.isComplex() ? Number(draw(generator)) : 0});
      }
  };
  if (distribution == Distribution::Integers && format.getWidth() > 1)
    fill(std::uniform_int_distribution<int>(-3, 3));
  else if (format.isInteger())
    fill(std::uniform_int_distribution(format.getMin(), format.getMax()));
  else
    fill(std::normal_distribution<double>());
}
