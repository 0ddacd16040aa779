// A lowered module written by hand. It copies the first n bytes of a tensor to
// its workspace, and from there to its result.
!tensor = !llvm.struct<(ptr, array<8 x i64>)>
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

  llvm.func @tcrtRequire(!llvm.ptr, i32, !llvm.ptr) -> i32
  llvm.func @tcrtWorkspace(!llvm.ptr, i64) -> !llvm.ptr
  llvm.mlir.global private constant @tooFew("too few elements\00")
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

  func.func private @copy(%call: !llvm.ptr, %from: !llvm.ptr, %to: !llvm.ptr, %n: i64) -> i32 {
    %two = arith.constant 2 : i64
    %parameters = llvm.alloca %two x !llvm.ptr : (i64) -> !llvm.ptr
    %second = llvm.getelementptr %parameters[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
    llvm.store %from, %parameters : !llvm.ptr, !llvm.ptr
    llvm.store %to, %second : !llvm.ptr, !llvm.ptr
    %kernel = llvm.mlir.addressof @kernel : !llvm.ptr
    %status = llvm.call @tcrtLaunch(%call, %kernel, %n, %parameters) : (!llvm.ptr, !llvm.ptr, i64, !llvm.ptr) -> i32
    return %status : i32
  }

  func.func @prefix(%call: !llvm.ptr, %tensors: !llvm.ptr) -> i32
      attributes {tc.signature = (tensor<?xi8>, index) -> tensor<?xi8>} {
    %sizeAddress = llvm.getelementptr %tensors[0, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !tensor
    %size = llvm.load %sizeAddress : !llvm.ptr -> i64
    %scalar = llvm.getelementptr %tensors[1] : (!llvm.ptr) -> !llvm.ptr, !tensor
    %nAddress = llvm.load %scalar : !llvm.ptr -> !llvm.ptr
    %n = llvm.load %nAddress : !llvm.ptr -> i64
    %fits = arith.cmpi ule, %n, %size : i64
    %condition = arith.extui %fits : i1 to i32
    %message = llvm.mlir.addressof @tooFew : !llvm.ptr
    llvm.call @tcrtRequire(%call, %condition, %message) : (!llvm.ptr, i32, !llvm.ptr) -> i32

    %result = llvm.getelementptr %tensors[2] : (!llvm.ptr) -> !llvm.ptr, !tensor
    %resultSize = llvm.getelementptr %tensors[2, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !tensor
    llvm.store %n, %resultSize : i64, !llvm.ptr
    %workspace = llvm.call @tcrtWorkspace(%call, %n) : (!llvm.ptr, i64) -> !llvm.ptr
    %one = arith.constant 1 : i64
    %scratch = llvm.alloca %one x !llvm.ptr : (i64) -> !llvm.ptr
    llvm.store %workspace, %scratch : !llvm.ptr, !llvm.ptr
    call @copy(%call, %tensors, %scratch, %n) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> i32
    %status = call @copy(%call, %scratch, %result, %n) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i64) -> i32
    return %status : i32
  }
}
