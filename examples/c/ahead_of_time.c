#include "product.h"
#include "run.h"

int main(void) {
  TcDevice *device;
  TcFunction *function;
  check(tcDeviceOpen("auto", &device));
  check(tcFunctionLoad(device, &product, &function));
  run(device, function);
  tcFunctionDestroy(function);
  tcDeviceClose(device);
}
