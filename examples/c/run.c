#include "run.h"

#include <stdio.h>
#include <stdlib.h>

enum { M = 50, K = 32, N = 16 };

void check(TcStatus status) {
  if (status == TC_SUCCESS)
    return;
  fprintf(stderr, "%s (status %d)\n", tcLastError(), (int)status);
  exit(1);
}

static void *upload(const TcDevice *device, const void *host, size_t bytes) {
  void *address;
  check(tcDeviceAllocate(device, bytes, &address));
  check(tcDeviceUpload(device, address, host, bytes));
  return address;
}

void run(const TcDevice *device, const TcFunction *function) {
  float a[M][K], b[K][N], d[M][N], alpha = 0.5f;
  for (int k = 0; k < K; ++k) {
    for (int m = 0; m < M; ++m)
      a[m][k] = (float)(m + k);
    for (int n = 0; n < N; ++n)
      b[k][n] = (float)(k - n);
  }

  // The arguments and then the result, whose sizes the query fills in.
  TcTensor tensors[] = {{upload(device, a, sizeof a), {M, K}},
                        {upload(device, b, sizeof b), {K, N}},
                        {&alpha, {0}},
                        {NULL, {0}}};
  TcTensor *result = &tensors[3];
  int64_t workspaceBytes = tcFunctionQuery(function, tensors, 4);
  if (workspaceBytes < 0)
    check(tcLastStatus());
  size_t resultBytes = result->sizes[0] * result->sizes[1] * sizeof(float);
  void *workspace;
  check(tcDeviceAllocate(device, resultBytes, &result->data));
  check(tcDeviceAllocate(device, workspaceBytes, &workspace));

  void *stream = NULL; // Or any CUstream or cudaStream_t.
  check(tcFunctionEnqueue(function, tensors, 4, workspace, workspaceBytes,
                          stream));
  check(tcDeviceDownload(device, d, result->data, resultBytes));
  check(tcDeviceFree(device, tensors[0].data));
  check(tcDeviceFree(device, tensors[1].data));
  check(tcDeviceFree(device, result->data));
  check(tcDeviceFree(device, workspace));

  int wrong = 0;
  for (int m = 0; m < M; ++m) {
    for (int n = 0; n < N; ++n) {
      float sum = 0;
      for (int k = 0; k < K; ++k)
        sum += a[m][k] * b[k][n];
      wrong += d[m][n] != alpha * sum;
    }
  }
  printf("%d of %d elements are wrong\n", wrong, M * N);
  if (wrong)
    exit(1);
}
