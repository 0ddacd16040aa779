//===- OutsideCapture.h - Calls that no graph records -----------*- C++ -*-===//

#ifndef TC_LIB_RUNTIME_OUTSIDECAPTURE_H
#define TC_LIB_RUNTIME_OUTSIDECAPTURE_H

#include "tc/Runtime/Driver.h"

namespace tcrt {

/// Lets this thread allocate, free, load and wait while a graph is being
/// captured.
class OutsideCapture {
public:
  explicit OutsideCapture(const Driver &driver) : driver(driver) { exchange(); }
  OutsideCapture(const OutsideCapture &) = delete;
  ~OutsideCapture() { exchange(); }

private:
  void exchange() { (void)driver.exchangeCaptureMode(&mode); }

  const Driver &driver;
  cu::CaptureMode mode = cu::CaptureMode::Relaxed;
};

} // namespace tcrt

#endif // TC_LIB_RUNTIME_OUTSIDECAPTURE_H
