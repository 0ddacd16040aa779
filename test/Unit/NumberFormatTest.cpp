//===- NumberFormatTest.cpp - Fast conversions against APFloat ------------===//

#include "tc/Runner/NumberFormat.h"

#include <bit>
#include <cmath>
#include <gtest/gtest.h>
#include <random>

using namespace mlir::tc;
using llvm::APFloat;

/// Checks the value of `bits`, and the rounding of everything near the tie
/// between it and the next value.
static void checkAround(const llvm::fltSemantics &semantics, uint64_t bits) {
  NumberFormat format = NumberFormat::floating(semantics);
  APFloat number(semantics, llvm::APInt(8 * format.getBytes(), bits));
  double value = number.convertToDouble();
  if (number.isNaN()) {
    ASSERT_TRUE(std::isnan(format.decode(bits)));
    return;
  }
  ASSERT_EQ(std::bit_cast<uint64_t>(format.decode(bits)),
            std::bit_cast<uint64_t>(value));

  number.next(/*nextDown=*/false);
  double tie = (value + number.convertToDouble()) / 2;
  for (double probe : {value, tie, std::nextafter(tie, -HUGE_VAL),
                       std::nextafter(tie, HUGE_VAL), value * 1.999}) {
    APFloat rounded(probe);
    bool inexact = false;
    rounded.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
    ASSERT_EQ(format.encode(probe), rounded.bitcastToAPInt().getZExtValue())
        << probe;
  }
}

TEST(NumberFormat, AgreesWithAPFloatOnEveryNarrowValue) {
  for (const llvm::fltSemantics *semantics :
       {&APFloat::Float8E4M3FN(), &APFloat::Float8E5M2(), &APFloat::IEEEhalf(),
        &APFloat::BFloat()})
    for (uint64_t bits = 0; bits >> APFloat::getSizeInBits(*semantics) == 0;
         ++bits)
      ASSERT_NO_FATAL_FAILURE(checkAround(*semantics, bits));
}

TEST(NumberFormat, AgreesWithAPFloatOnRandomFloats) {
  std::mt19937 generator(1); // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 100000; ++i)
    ASSERT_NO_FATAL_FAILURE(checkAround(APFloat::IEEEsingle(), generator()));
}

TEST(NumberFormat, IntegersAreSigned) {
  NumberFormat format = NumberFormat::integer(8);
  EXPECT_TRUE(format.fits(-128) && format.fits(127));
  EXPECT_FALSE(format.fits(128) || format.fits(0.5) || format.fits(NAN));
  EXPECT_TRUE(NumberFormat::integer(64).fits(INT64_MAX));
  EXPECT_FALSE(NumberFormat::integer(64).fits(0x1p63));
  EXPECT_FALSE(NumberFormat::integer(1).fits(-1));
}
