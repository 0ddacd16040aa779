// Calls the TcProgram `program` on the emulator, and writes its last result to
// stdout. For each argument and result, stdin has its sizes, the number of its
// bytes, and those bytes.

#include "tc-c/Function.h"

#include <stdio.h>
#include <stdlib.h>

extern const TcProgram program;

static void require(int condition, const char *what) {
  if (condition)
    return;
  fprintf(stderr, "error: %s\n", what);
  exit(1);
}

static void check(TcStatus status) {
  require(status == TC_SUCCESS, tcLastError());
}

static void readInput(void *to, size_t bytes) {
  require(fread(to, 1, bytes, stdin) == bytes, "stdin is too short");
}

int main(void) {
  TcDevice *device;
  TcFunction *function;
  check(tcDeviceOpen("emulator", &device));
  check(tcFunctionLoad(device, &program, &function));

  int count = program.numArguments + program.numResults;
  TcTensor tensors[count];
  int64_t bytes = 0;
  void *host = NULL;
  for (int i = 0; i < count; ++i) {
    readInput(tensors[i].sizes, sizeof tensors[i].sizes);
    readInput(&bytes, sizeof bytes);
    tensors[i].data = host = malloc(bytes);
    readInput(host, bytes);
    if (program.parameters[i].rank < 0) // A scalar stays on the host.
      continue;
    check(tcDeviceAllocate(device, bytes, &tensors[i].data));
    check(tcDeviceUpload(device, tensors[i].data, host, bytes));
  }

  int64_t workspaceBytes = tcFunctionQuery(function, tensors, count);
  if (workspaceBytes < 0)
    check(tcLastStatus());
  void *workspace;
  check(tcDeviceAllocate(device, workspaceBytes, &workspace));
  check(tcFunctionEnqueue(function, tensors, count, workspace, workspaceBytes,
                          NULL));
  check(tcDeviceDownload(device, host, tensors[count - 1].data, bytes));
  fwrite(host, 1, bytes, stdout);
}
