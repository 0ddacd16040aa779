// A lowered module written by hand. Block i of its kernel copies byte i.
module attributes {tc.abi_version = 1 : i32, tc.chip = "sm_80"} {
  gpu.module @kernels [#nvvm.target<chip = "sm_80", features = "+ptx70">] {
    llvm.func @copy_kernel(%from: !llvm.ptr<1>, %to: !llvm.ptr<1>) attributes {nvvm.kernel} {
      %i = nvvm.read.ptx.sreg.ctaid.x : i32
      %source = llvm.getelementptr %from[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i8
      %target = llvm.getelementptr %to[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i8
      %byte = llvm.load %source : !llvm.ptr<1> -> i8
      llvm.store %byte, %target : i8, !llvm.ptr<1>
      llvm.return
    }
  }

  llvm.func @tcrtLaunch(!llvm.ptr, !llvm.ptr, i64, !llvm.ptr) -> i32
  llvm.mlir.global private constant @name("copy_kernel\00")
  llvm.mlir.global private constant @kernel() : !llvm.struct<(ptr, i32, i32, i32)> {
    %name = llvm.mlir.addressof @name : !llvm.ptr
    %one = llvm.mlir.constant(1 : i32) : i32
    %0 = llvm.mlir.zero : !llvm.struct<(ptr, i32, i32, i32)>
    %1 = llvm.insertvalue %name, %0[0] : !llvm.struct<(ptr, i32, i32, i32)>
    %2 = llvm.insertvalue %one, %1[1] : !llvm.struct<(ptr, i32, i32, i32)>
    %3 = llvm.insertvalue %one, %2[2] : !llvm.struct<(ptr, i32, i32, i32)>
    llvm.return %3 : !llvm.struct<(ptr, i32, i32, i32)>
  }

  func.func @copy(%call: !llvm.ptr, %tensors: !llvm.ptr) -> i32
      attributes {tc.signature = (tensor<2x3xf32>) -> tensor<2x3xf32>} {
    %bytes = arith.constant 24 : i64
    %two = arith.constant 2 : i64
    %result = llvm.getelementptr %tensors[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(ptr, array<8 x i64>)>
    %parameters = llvm.alloca %two x !llvm.ptr : (i64) -> !llvm.ptr
    %second = llvm.getelementptr %parameters[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
    llvm.store %tensors, %parameters : !llvm.ptr, !llvm.ptr
    llvm.store %result, %second : !llvm.ptr, !llvm.ptr
    %kernel = llvm.mlir.addressof @kernel : !llvm.ptr
    %status = llvm.call @tcrtLaunch(%call, %kernel, %bytes, %parameters) : (!llvm.ptr, !llvm.ptr, i64, !llvm.ptr) -> i32
    return %status : i32
  }
}
