#pragma once

#include "tc-c/Function.h"

/// Ends the program with TC's message unless `status` is a success.
void check(TcStatus status);

/// Calls the function of product.mlir, and checks its result.
void run(const TcDevice *device, const TcFunction *function);
