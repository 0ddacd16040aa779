// What shares a kernel, where the data lies between kernels, and the schedules.
// RUN: tc-opt %s --lower-to-tensorcore="stop-after=tc" | FileCheck %s --implicit-check-not=tc.group \
// RUN:   --implicit-check-not=memref.alloc
// RUN: tc-opt %root/examples/fft_filter.mlir --lower-to-tensorcore="stop-after=tc" \
// RUN:   | FileCheck %s --check-prefix=FILTER --implicit-check-not=tc.group

// FILTER: tc.group {{.+}} passes = [3000]
// FILTER: tc.dft {{.+}} f32 -> complex<f32>
// FILTER: complex.mul
// FILTER: tc.dft {{.+}} complex<f32> -> f32

// The columns are transformed in the result, which may be the input too.
// CHECK-LABEL: @two_passes
// CHECK-SAME: tc.in_place = array<i64: 0>
// CHECK: tc.group [{{.*}}] ins(%arg0 {{.+}} into(%arg1 {{.+}} passes = [6000]
// CHECK: tc.group [{{.*}}] ins(%arg1 {{.+}} into(%arg1 {{.+}} passes = [2048], radices = {{.+}}, strip = 4, tensor_cores = false>
!large = tensor<2048x6000xcomplex<f32>>
func.func @two_passes(%x: !large) -> !large {
  %y = tc.fft %x {axes = array<i64: 0, 1>, schedule = #tc.schedule<strip = 4>} : (!large) -> !large
  return %y : !large
}

// CHECK-LABEL: @one_block
// CHECK: tc.group
// CHECK-COUNT-3: tc.dft
!small = tensor<?x16x20x24xcomplex<f32>>
func.func @one_block(%x: !small) -> !small {
  %y = tc.fft %x {axes = array<i64: 1, 2, 3>} : (!small) -> !small
  return %y : !small
}

// The two transforms of the columns meet.
// CHECK-LABEL: @there_and_back
// CHECK-COUNT-3: tc.group
func.func @there_and_back(%x: !large) -> !large {
  %y = tc.fft %x {axes = array<i64: 0, 1>} : (!large) -> !large
  %z = tc.fft %y {axes = array<i64: 0, 1>, inverse} : (!large) -> !large
  return %z : !large
}

// An input that is needed again is not offered as the result.
// CHECK-LABEL: @still_needed
// CHECK-NOT: tc.in_place
// CHECK-COUNT-2: tc.group
!row = tensor<4x512xcomplex<f32>>
func.func @still_needed(%x: !row) -> (!row, !row) {
  %y = tc.fft %x : (!row) -> !row
  return %y, %x : !row, !row
}

// Only one of two transforms that meet in a product can share its kernel.
// CHECK-LABEL: @two_sources
// CHECK-COUNT-2: tc.group
func.func @two_sources(%x: !row, %w: !row) -> !row {
  %0 = tc.fft %x : (!row) -> !row
  %1 = tc.fft %w : (!row) -> !row
  %2 = linalg.map { complex.mul } ins(%0, %1 : !row, !row) outs(%0 : !row)
  %y = tc.fft %2 {inverse} : (!row) -> !row
  return %y : !row
}

// CHECK-LABEL: @cluster
// CHECK: tc.group {{.+}} cluster = [8, 1], passes = [{{[0-9]+}}, {{[0-9]+}}]
!long = tensor<2x65536xcomplex<f32>>
func.func @cluster(%x: !long) -> !long {
  %y = tc.fft %x : (!long) -> !long
  return %y : !long
}

// CHECK-LABEL: @scratch
// CHECK: memref.alloc() : memref<8388608xi8>
// CHECK: tc.group {{.+}} scratch({{.+}} passes = [512, 2048]
!longer = tensor<1048576xcomplex<f32>>
func.func @scratch(%x: !longer) -> !longer {
  %y = tc.fft %x {schedule = #tc.schedule<passes = [512, 2048]>} : (!longer) -> !longer
  return %y : !longer
}

// The two axes that are not contiguous would fit one block, but only in strips
// that waste most of each sector.
// CHECK-LABEL: @cube
// CHECK: tc.group
// CHECK: tc.dft {{.+}} onto [2]
// CHECK: tc.dft {{.+}} onto [1]
// CHECK: tc.group
!cube = tensor<128x128x128xcomplex<f32>>
func.func @cube(%x: !cube) -> !cube {
  %y = tc.fft %x {axes = array<i64: 0, 1, 2>} : (!cube) -> !cube
  return %y : !cube
}

// CHECK-LABEL: @long_chain
// CHECK: tc.group
// CHECK-COUNT-9: tc.dft
!tiny = tensor<4x4x4xcomplex<f32>>
func.func @long_chain(%x: !tiny) -> !tiny {
  %0 = tc.fft %x {axes = array<i64: 0, 1, 2>} : (!tiny) -> !tiny
  %1 = tc.fft %0 {axes = array<i64: 0, 1, 2>} : (!tiny) -> !tiny
  %2 = tc.fft %1 {axes = array<i64: 0, 1, 2>} : (!tiny) -> !tiny
  return %2 : !tiny
}
