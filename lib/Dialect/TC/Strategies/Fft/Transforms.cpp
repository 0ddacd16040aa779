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

/// `count` roots of `order`, whose powers `getPower` gives.
static std::vector<Root> listRoots(int64_t count, int64_t order,
                                   function_ref<int64_t(int64_t)> getPower) {
  std::vector<Root> roots;
  for (int64_t k : llvm::seq(count))
    roots.push_back(computeRoot(getPower(k), order));
  return roots;
}

//===----------------------------------------------------------------------===//
// Any length
//===----------------------------------------------------------------------===//

static Strided getChirpSpectrum(Frame &kernel, int64_t length,
                                ArrayRef<int64_t> factors, unsigned dim,
                                size_t rank) {
  ImplicitLocOpBuilder &host = kernel.host;
  auto type =
      MemRefType::get(factors, getStorageType(ComplexType::get(kernel.part)));
  Strided table =
      Strided::of(host, ChirpSpectrumOp::create(host, type, length, factors));
  // All transforms of a batch read the same.
  for (auto [list, value] : {std::pair(&table.sizes, 1), {&table.strides, 0}}) {
    Value other = arith::ConstantIndexOp::create(host, value);
    list->insert(list->begin(), dim, other);
    list->resize(rank, other);
  }
  return table;
}

ChirpSpectrum::ChirpSpectrum(Frame &kernel, int64_t length,
                             ArrayRef<int64_t> factors, unsigned dim,
                             size_t rank)
    : kernel(&kernel),
      table(kernel, getChirpSpectrum(kernel, length, factors, dim, rank)) {}

Complex ChirpSpectrum::multiply(Numbers points, const Chunk &chunk,
                                bool inverse) const {
  Numbers factors = table.load(chunk, ComplexType::get(kernel->part));
  return Complex::of(kernel->b, points) *
         Complex::of(kernel->b, factors).conjugate(inverse);
}

/// Bluestein's algorithm. As 2jk = j² + k² - (k - j)², a transform is a
/// convolution with a chirp, between two products with its conjugate. The
/// convolution can be padded to a length that stages take.
static void convolveWithChirp(Points &held, unsigned dim, int64_t length,
                              bool inverse) {
  std::vector<Root> roots =
      listRoots(length, 2 * length, [](int64_t j) { return j * j; });
  Table before = held.kernel.addTable(roots), after = before;
  // In a round trip, the last factor of one transform meets the first of the
  // other. So it can undo the rounding of that one.
  if (held.plan.hasTwoTerms()) {
    for (Root &root : roots)
      root = 1.0L / std::conj(Root(held.kernel.round(root)));
    after = held.kernel.addTable(roots, /*hasTwoTerms=*/true);
  }
  auto applyChirp = [&](Table chirp) {
    held.map([=, &b = held.kernel.b](const Chunk &chunk, Numbers points) {
      const Index &position = chunk.positions[dim];
      Complex product = Complex::of(b, points);
      if (Chunk inside = chunk.within(dim, length); !inside.isEmpty())
        product =
            product * chirp.getFactor(position, inside.mask).conjugate(inverse);
      return keepWhere(product, position.isBelow(length));
    });
  };
  ChirpSpectrum spectrum(held.kernel, length, held.plan.axes[dim].getPoints(),
                         dim, held.plan.axes.size());
  applyChirp(before);
  held.runStages(/*inverse=*/false);
  held.map([=](const Chunk &chunk, Numbers points) {
    return spectrum.multiply(points, chunk, inverse);
  });
  held.runStages(/*inverse=*/true);
  applyChirp(after);
}

static void transformComplex(Points &held, unsigned dim, int64_t length,
                             bool inverse) {
  if (held.plan.axes[dim].isPadded)
    return convolveWithChirp(held, dim, length, inverse);
  held.runStages(inverse);
}

//===----------------------------------------------------------------------===//
// Real data
//===----------------------------------------------------------------------===//

/// Converts between the spectrum Z of the h complex points x[2j] + i·x[2j + 1],
/// and the h + 1 frequencies X of the 2h real ones. The parts of Z that are
/// symmetric and antisymmetric are the spectra of the even and the odd points.
static void untangle(Points &held, unsigned dim, int64_t half, bool inverse) {
  Table roots = held.kernel.addTable(
      listRoots(half + 1, 2 * half, [](int64_t k) { return k; }));
  // Z repeats after h points, and X is real at both ends.
  if (!inverse)
    held.wrapAround(dim, half);
  auto mix = [=](const Chunk &chunk, Complex near, Complex image) {
    const Index &k = chunk.positions[dim];
    Complex far = image.conjugate();
    if (inverse)
      for (Complex *point : {&near, &far})
        point->im = keepWhere(point->im, k.differsFrom(0));
    else
      far = far * 0.5;
    auto addNear = [&](double factor) -> Complex {
      return {near.re.fma(factor, far.re), near.im.fma(factor, far.im)};
    };
    Complex even = inverse ? near + far : addNear(0.5);
    Complex odd = (inverse ? near - far : addNear(-0.5)).timesI();
    return even + odd * roots.getFactor(k, chunk.within(dim, half + 1).mask)
                            .conjugate(inverse);
  };
  held.mixPairs(dim, half, half + 1, /*feedsStages=*/inverse, mix);
}

Complex fft::completeSpectrum(const Index &k, int64_t length, Complex own,
                              Complex image) {
  if (Value isGiven = k.isBelow(length / 2 + 1))
    own = own.where(isGiven, image.conjugate());
  // One that is its own image is real.
  own.im = keepWhere(own.im, k.differsFrom(0));
  if (length % 2 == 0)
    own.im = keepWhere(own.im, k.differsFrom(length / 2));
  return own;
}

/// An even number of real points takes half the work.
static void transformPacked(Points &held, const Transform &transform) {
  unsigned dim = transform.dim;
  int64_t half = transform.length / 2;
  if (transform.inverse)
    untangle(held, dim, half, /*inverse=*/true);
  else
    held.pack(dim);
  transformComplex(held, dim, half, transform.inverse);
  if (transform.inverse)
    held.unpack(dim);
  else
    untangle(held, dim, half, /*inverse=*/false);
}

void fft::emitTransform(Points &held, const Transform &transform) {
  unsigned dim = transform.dim;
  if (transform.realInput && transform.realPoints < transform.length)
    held.map([=, &b = held.kernel.b](const Chunk &chunk, Numbers points) {
      return Numbers{keepWhere(Real(b, points.re), chunk.positions[dim].isBelow(
                                                       transform.realPoints))};
    });
  if (held.plan.axes[dim].isPacked)
    return transformPacked(held, transform);

  if (transform.realOutput)
    held.mixPairs(dim, transform.length, transform.getInputSize(),
                  /*feedsStages=*/true,
                  [=](const Chunk &chunk, Complex own, Complex image) {
                    return completeSpectrum(chunk.positions[dim],
                                            transform.length, own, image);
                  });
  transformComplex(held, dim, transform.length, transform.inverse);
  if (transform.realOutput)
    held.map([](const Chunk &, Numbers points) { return Numbers{points.re}; });
}
