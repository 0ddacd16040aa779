// RUN: tc-opt %s --tc-plan-workspace --canonicalize | FileCheck %s

func.func private @use(memref<256xf32>, memref<256xf32>)
func.func private @use_any(memref<?xf32>)

// Of a chain's three intermediates, two are live at a time.
// CHECK-LABEL: @chain
// CHECK: %[[ALL:.*]] = memref.alloc() : memref<2048xi8>
// CHECK: memref.view %[[ALL]][%c0]
// CHECK: memref.view %[[ALL]][%c1024]
// CHECK: memref.view %[[ALL]][%c0]
func.func @chain() {
  %a = memref.alloc() : memref<256xf32>
  %b = memref.alloc() : memref<256xf32>
  call @use(%a, %b) : (memref<256xf32>, memref<256xf32>) -> ()
  %c = memref.alloc() : memref<256xf32>
  call @use(%b, %c) : (memref<256xf32>, memref<256xf32>) -> ()
  return
}

// Checks and sizes come before the workspace, and that before any work.
// CHECK-LABEL: @sizes_first
// CHECK: cf.assert
// CHECK: memref.alloc(%{{.*}}) : memref<?xi8>
// CHECK: call
func.func @sizes_first(%in: memref<?xf32>, %n: index, %ok: i1) {
  call @use_any(%in) : (memref<?xf32>) -> ()
  cf.assert %ok, "late"
  %size = arith.muli %n, %n : index
  %a = memref.alloc(%size) : memref<?xf32>
  call @use_any(%a) : (memref<?xf32>) -> ()
  return
}
