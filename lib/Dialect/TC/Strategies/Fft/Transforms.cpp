//===- Transforms.cpp - One transform, in a block -------------------------===//
//
// Stages transform complex points of a smooth length. This file brings any
// other length, and real data, into that form.
//
//===----------------------------------------------------------------------===//

#include "Transforms.h"

using namespace mlir;
using namespace mlir::tc;
using namespace mlir::tc::fft;

//===----------------------------------------------------------------------===//
// Any length
//===----------------------------------------------------------------------===//

Strided fft::getChirpSpectrum(ImplicitLocOpBuilder &host, int64_t length,
                              ArrayRef<int64_t> factors, unsigned dim,
                              size_t rank) {
  Strided table = Strided::of(
      host,
      ChirpSpectrumOp::create(host, MemRefType::get(factors, host.getI64Type()),
                              length, factors));
  // All transforms of a batch read the same.
  for (auto [list, value] : {std::pair(&table.sizes, 1), {&table.strides, 0}}) {
    Value other = arith::ConstantIndexOp::create(host, value);
    list->insert(list->begin(), dim, other);
    list->resize(rank, other);
  }
  return table;
}

void fft::multiplyBySpectrum(Points &held, const Strided &spectrum,
                             bool inverse) {
  held.map([&frame = held.kernel, spectrum, inverse](const Chunk &chunk,
                                                     Numbers points) {
    ImplicitLocOpBuilder &b = frame.b;
    Numbers factors = RegionTiles(frame, b, chunk.getShape())
                          .fromStorage(chunk.load(spectrum),
                                       ComplexType::get(b.getF32Type()));
    return Complex::of(b, points) * Complex::of(b, factors).conjugate(inverse);
  });
}

/// Bluestein's algorithm. As 2jk = j² + k² - (k - j)², a transform is a
/// convolution with a chirp, between two products with its conjugate. The
/// convolution can be padded to a length that stages take.
static void convolveWithChirp(Points &held, unsigned dim, int64_t length,
                              bool inverse) {
  ImplicitLocOpBuilder &b = held.kernel.b;
  auto applyChirp = [&b, dim, length, inverse](const Chunk &chunk,
                                               Numbers points) {
    Int position = chunk.getPosition(dim);
    return (Complex::of(b, points) *
            getChirp(b, position, length).conjugate(inverse))
        .where(position < length);
  };
  int64_t padded = held.plan.axes[dim].getPoints();
  held.map(applyChirp);
  held.extents[dim] = padded;
  held.runStages(dim, /*inverse=*/false);
  multiplyBySpectrum(held,
                     getChirpSpectrum(held.kernel.host, length, padded, dim,
                                      held.extents.size()),
                     inverse);
  held.runStages(dim, /*inverse=*/true);
  held.reinterpret(dim, length);
  held.map(applyChirp);
}

static void transformComplex(Points &held, unsigned dim, int64_t length,
                             bool inverse) {
  if (held.plan.axes[dim].isPadded)
    return convolveWithChirp(held, dim, length, inverse);
  held.runStages(dim, inverse);
}

//===----------------------------------------------------------------------===//
// Real data
//===----------------------------------------------------------------------===//

/// Visits the first `count` positions along `dim`, with those of their mirror
/// images at `length` less each.
static void forEachPair(
    Points &held, unsigned dim, int64_t count, int64_t length,
    function_ref<void(ArrayRef<Int> own, SmallVector<Int> mirrored, Value mask)>
        visit) {
  SmallVector<int64_t> extents = held.extents;
  extents[dim] = count;
  held.sweep(extents, [&](const Chunk &chunk) {
    SmallVector<Int> own = held.getPositions(chunk), mirrored = own;
    mirrored[dim] = own[dim] * -1 + length;
    visit(own, mirrored, chunk.getMask(extents));
  });
}

/// Converts between the spectrum Z of the h complex points x[2j] + i·x[2j + 1],
/// and the h + 1 frequencies X of the 2h real ones. The parts of Z that are
/// symmetric and antisymmetric are the spectra of the even and the odd points.
static void untangle(Points &held, unsigned dim, int64_t half, bool inverse) {
  ImplicitLocOpBuilder &b = held.kernel.b;
  held.flush();
  held.reinterpret(dim, half + 1, Points::Form::HalfSpectrum);
  forEachPair(held, dim, half / 2 + 1, half,
              [&](ArrayRef<Int> own, SmallVector<Int> mirrored, Value mask) {
                // Z repeats after h points, and X is real at both ends.
                Int isInner = own[dim].equals(0).equals(0);
                SmallVector<Int> source = mirrored;
                if (!inverse)
                  source[dim] = isInner.select(mirrored[dim], 0);
                Complex near = held.read(own, mask),
                        far = held.read(source, mask).conjugate();
                if (inverse)
                  for (Complex *point : {&near, &far})
                    point->im = point->im.where(isInner, 0.0);
                else
                  far = far * 0.5;
                auto addNear = [&](double factor) -> Complex {
                  return {near.re.fma(factor, far.re),
                          near.im.fma(factor, far.im)};
                };

                Complex even = inverse ? near + far : addNear(0.5);
                Complex odd = (inverse ? near - far : addNear(-0.5)).timesI() *
                              getRoot(b, own[dim], 2 * half).conjugate(inverse);
                held.write(even + odd, own, mask);
                held.write((even - odd).conjugate(), mirrored, mask);
              });
}

/// Fills in the frequencies above length / 2, which mirror those below.
static void completeSpectrum(Points &held, unsigned dim, int64_t length) {
  held.flush();
  forEachPair(held, dim, length / 2 + 1, length,
              [&](ArrayRef<Int> own, SmallVector<Int> mirrored, Value mask) {
                mirrored[dim] =
                    own[dim].equals(0).equals(0).select(mirrored[dim], 0);
                // One that is its own image is real.
                Complex point = held.read(own, mask).conjugate();
                point.im = point.im.where(
                    own[dim].equals(mirrored[dim]).equals(0), 0.0);
                held.write(point, mirrored, mask);
              });
  held.reinterpret(dim, length);
}

/// An even number of real points takes half the work.
static void transformPacked(Points &held, const Transform &transform) {
  unsigned dim = transform.dim;
  int64_t half = transform.length / 2;
  if (transform.inverse)
    untangle(held, dim, half, /*inverse=*/true);
  held.flush();
  held.reinterpret(dim, half);
  transformComplex(held, dim, half, transform.inverse);
  held.flush();
  if (transform.inverse)
    held.reinterpret(dim, transform.length, Points::Form::Real);
  else
    untangle(held, dim, half, /*inverse=*/false);
}

void fft::emitTransform(Points &held, const Transform &transform) {
  if (held.plan.axes[transform.dim].isPacked)
    return transformPacked(held, transform);

  if (transform.realInput)
    held.map([&b = held.kernel.b](const Chunk &, Numbers points) {
      return Complex::of(b, points);
    });
  if (transform.realOutput)
    completeSpectrum(held, transform.dim, transform.length);
  transformComplex(held, transform.dim, transform.length, transform.inverse);
  held.extents[transform.dim] = transform.getOutputSize();
  if (transform.realOutput)
    held.map([](const Chunk &, Numbers points) { return Numbers{points.re}; });
}
