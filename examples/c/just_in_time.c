#include "run.h"

#include <stdio.h>

int main(int argc, char **argv) {
  static char source[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file || fread(source, 1, sizeof source - 1, file) == 0) {
    fputs("usage: just-in-time product.mlir\n", stderr);
    return 1;
  }
  fclose(file);

  TcDevice *device;
  TcFunction *function;
  check(tcDeviceOpen("auto", &device));
  check(tcFunctionCompile(device, source, NULL, NULL, &function));
  run(device, function);
  tcFunctionDestroy(function);
  tcDeviceClose(device);
}
