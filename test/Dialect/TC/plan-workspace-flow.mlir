// RUN: tc-opt %s --tc-plan-workspace --canonicalize -split-input-file -verify-diagnostics | FileCheck %s

func.func private @use(memref<256xf32>)
func.func private @use_any(memref<?xf32>)

// What a loop uses from outside lives through all of it. Its own intermediates
// take turns, with each other and with those after it.
// CHECK-LABEL: @lifetimes
// CHECK: %[[ALL:.*]] = memref.alloc() : memref<2048xi8>
// CHECK: memref.view %[[ALL]][%c0]
// CHECK: scf.for
// CHECK-COUNT-2: memref.view %[[ALL]][%c1024]
func.func @lifetimes(%one: index, %n: index) {
  %outer = memref.alloc() : memref<256xf32>
  scf.for %i = %one to %n step %one {
    func.call @use(%outer) : (memref<256xf32>) -> ()
    %a = memref.alloc() : memref<256xf32>
    func.call @use(%a) : (memref<256xf32>) -> ()
    %b = memref.alloc() : memref<256xf32>
    func.call @use(%b) : (memref<256xf32>) -> ()
  }
  %after = memref.alloc() : memref<256xf32>
  call @use(%after) : (memref<256xf32>) -> ()
  return
}

// A copy of the loop makes its checks and finds its largest size, before any work.
// CHECK-LABEL: @rehearsed
// CHECK: scf.for %[[I:[a-z0-9]*]] = {{.*}} iter_args(%[[PEAK:[a-z0-9]*]] = %c0)
// CHECK: cf.assert
// CHECK: arith.maxsi %[[PEAK]], %[[I]]
// CHECK: memref.alloc(%{{.*}}) : memref<?xi8>
// CHECK: call
// CHECK: scf.for
// CHECK-NOT: cf.assert
func.func @rehearsed(%in: memref<?xf32>, %one: index, %n: index, %limit: index) {
  call @use_any(%in) : (memref<?xf32>) -> ()
  scf.for %i = %one to %n step %one {
    %fits = arith.cmpi ult, %i, %limit : index
    cf.assert %fits, "too far"
    %a = memref.alloc(%i) : memref<?xf32>
    func.call @use_any(%a) : (memref<?xf32>) -> ()
  }
  return
}

// Under a condition from the device, a check only moves within its branch.
// CHECK-LABEL: @late_check
// CHECK-NOT: cf.assert
// CHECK: memref.alloc(%{{.*}}) : memref<?xi8>
// CHECK: memref.load
// CHECK: scf.if
// CHECK-NEXT: cf.assert
// CHECK: call
func.func @late_check(%flag: memref<i1>, %n: index, %ok: i1) {
  %isSet = memref.load %flag[] : memref<i1>
  scf.if %isSet {
    %a = memref.alloc(%n) : memref<?xf32>
    func.call @use_any(%a) : (memref<?xf32>) -> ()
    cf.assert %ok, "wrong"
  }
  return
}

// -----

func.func private @use_any(memref<?xf32>)

func.func @late_size(%bound: memref<index>, %one: index) {
  %n = memref.load %bound[] : memref<index>
  scf.for %i = %one to %n step %one {
    // expected-error @+1 {{one of its sizes depends on a loop or a branch that a tensor controls}}
    %a = memref.alloc(%i) : memref<?xf32>
    func.call @use_any(%a) : (memref<?xf32>) -> ()
  }
  return
}

// -----

func.func @escapes(%c: i1, %in: memref<4xf32>) {
  %r = scf.if %c -> memref<4xf32> {
    // expected-error @+1 {{is yielded from its block}}
    %a = memref.alloc() : memref<4xf32>
    scf.yield %a : memref<4xf32>
  } else {
    scf.yield %in : memref<4xf32>
  }
  return
}
