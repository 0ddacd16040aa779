// The programs of test_control_flow.py.

!state = tensor<24x64xf16>
!square = tensor<4x4xf32>
!any = tensor<?xf32>
!rows = tensor<?x64xf16>
!grid = tensor<6x300xf32>

func.func @recurrence(%xs: tensor<?x24x64xf16>, %first: !state, %w: tensor<64x64xf16>) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = tensor.dim %xs, %c0 : tensor<?x24x64xf16>
  %last = scf.for %t = %c0 to %steps step %c1 iter_args(%h = %first) -> !state {
    %x = tensor.extract_slice %xs[%t, 0, 0] [1, 24, 64] [1, 1, 1] : tensor<?x24x64xf16> to !state
    %next = tc.matmul %h, %w, %x : (!state, tensor<64x64xf16>, !state) -> !state
    scf.yield %next : !state
  }
  return %last : !state
}

func.func @fibonacci(%x: !any, %y: !any, %n: index) -> (!any, !any) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y) -> (!any, !any) {
    %sum = arith.addf %a, %b : !any
    scf.yield %b, %sum : !any, !any
  }
  return %r#0, %r#1 : !any, !any
}

func.func @shuffle(%x: !any, %y: !any, %z: !any, %n: i32)
    -> (!any, !any, !any, !any, !any, !any, !any, !any) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r:8 = scf.for %i = %c0 to %n step %c1
      iter_args(%a = %x, %b = %y, %c = %z, %d = %x, %e = %y, %f = %x, %g = %z, %h = %y)
      -> (!any, !any, !any, !any, !any, !any, !any, !any) : i32 {
    %sum = arith.addf %f, %h : !any
    scf.yield %b, %a, %c, %c, %z, %g, %h, %sum : !any, !any, !any, !any, !any, !any, !any, !any
  }
  return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5, %r#6, %r#7
      : !any, !any, !any, !any, !any, !any, !any, !any
}

func.func @views(%x: tensor<4x8xf32>, %n: index) -> (!square, !square, !square, tensor<16xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %even = tensor.extract_slice %x[0, 0] [4, 4] [1, 2] : tensor<4x8xf32> to !square
  %left = tensor.extract_slice %x[0, 0] [4, 4] [1, 1] : tensor<4x8xf32> to !square
  %all = tensor.collapse_shape %x [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>
  %top = tensor.extract_slice %all[0] [16] [1] : tensor<32xf32> to tensor<16xf32>
  %r:4 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %even, %b = %left, %c = %left, %flat = %top)
      -> (!square, !square, !square, tensor<16xf32>) {
    %turned = linalg.transpose ins(%a : !square) outs(%a : !square) permutation = [1, 0]
    %partial = arith.addf %turned, %b : !square
    %total = arith.addf %partial, %c : !square
    %folded = tensor.expand_shape %flat [[0, 1]] output_shape [4, 4] : tensor<16xf32> into !square
    %twice = arith.addf %a, %a : !square
    %row = tensor.collapse_shape %twice [[0, 1]] : !square into tensor<16xf32>
    scf.yield %total, %total, %folded, %row : !square, !square, !square, tensor<16xf32>
  }
  return %r#0, %r#1, %r#2, %r#3 : !square, !square, !square, tensor<16xf32>
}

func.func @tiled(%a: tensor<?x24xf16>, %b: tensor<24x?xf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %m = tensor.dim %c, %c0 : tensor<?x?xf32>
  %n = tensor.dim %c, %c1 : tensor<?x?xf32>
  %d = scf.for %i = %c0 to %m step %c16 iter_args(%outer = %c) -> tensor<?x?xf32> {
    %band = scf.for %j = %c0 to %n step %c16 iter_args(%inner = %outer) -> tensor<?x?xf32> {
      %rows = affine.min affine_map<(i)[m] -> (16, m - i)>(%i)[%m]
      %columns = affine.min affine_map<(j)[n] -> (16, n - j)>(%j)[%n]
      %lhs = tensor.extract_slice %a[%i, 0] [%rows, 24] [1, 1] : tensor<?x24xf16> to tensor<?x24xf16>
      %rhs = tensor.extract_slice %b[0, %j] [24, %columns] [1, 1] : tensor<24x?xf16> to tensor<24x?xf16>
      %old = tensor.extract_slice %inner[%i, %j] [%rows, %columns] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
      %new = linalg.matmul ins(%lhs, %rhs : tensor<?x24xf16>, tensor<24x?xf16>)
          outs(%old : tensor<?x?xf32>) -> tensor<?x?xf32>
      %next = tensor.insert_slice %new into %inner[%i, %j] [%rows, %columns] [1, 1] : tensor<?x?xf32> into tensor<?x?xf32>
      scf.yield %next : tensor<?x?xf32>
    }
    scf.yield %band : tensor<?x?xf32>
  }
  return %d : tensor<?x?xf32>
}

func.func @growing(%x: !rows, %w: tensor<64x64xf16>) -> !rows {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %n = tensor.dim %x, %c0 : !rows
  %y = scf.for %rows = %c1 to %n step %c8 iter_args(%all = %x) -> !rows {
    %top = tensor.extract_slice %all[0, 0] [%rows, 64] [1, 1] : !rows to !rows
    %once = tc.matmul %top, %w : (!rows, tensor<64x64xf16>) -> !rows
    %twice = tc.matmul %once, %w : (!rows, tensor<64x64xf16>) -> !rows
    %next = tensor.insert_slice %twice into %all[0, 0] [%rows, 64] [1, 1] : !rows into !rows
    scf.yield %next : !rows
  }
  return %y : !rows
}

func.func @neighbours(%x: !grid) -> (!grid, !grid) {
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %r:2 = scf.for %i = %c1 to %c6 step %c1 iter_args(%sums = %x, %shifted = %x) -> (!grid, !grid) {
    %before = arith.subi %i, %c1 : index
    %above = tensor.extract_slice %sums[%before, 0] [1, 300] [1, 1] : !grid to tensor<300xf32>
    %own = tensor.extract_slice %sums[%i, 0] [1, 300] [1, 1] : !grid to tensor<300xf32>
    %sum = arith.addf %above, %own : tensor<300xf32>
    %added = tensor.insert_slice %sum into %sums[%i, 0] [1, 300] [1, 1] : tensor<300xf32> into !grid
    %left = tensor.extract_slice %shifted[%i, 0] [1, 299] [1, 1] : !grid to tensor<299xf32>
    %moved = tensor.insert_slice %left into %shifted[%i, 1] [1, 299] [1, 1] : tensor<299xf32> into !grid
    scf.yield %added, %moved : !grid, !grid
  }
  return %r#0, %r#1 : !grid, !grid
}

func.func @still_needed(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  // The loop reads the initial value of what it updates, and each trip updates
  // the same tensor from outside.
  %first = math.copysign %x, %x : tensor<8xf32>
  %twice = arith.addf %x, %x : tensor<8xf32>
  %r:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%updated = %first, %total = %zeros)
      -> (tensor<8xf32>, tensor<8xf32>) {
    %mirrored = arith.subi %c7, %i : index
    %one = tensor.extract_slice %first[%mirrored] [1] [1] : tensor<8xf32> to tensor<1xf32>
    %next = tensor.insert_slice %one into %updated[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    %marked = tensor.insert_slice %one into %twice[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    %sum = arith.addf %total, %marked : tensor<8xf32>
    scf.yield %next, %sum : tensor<8xf32>, tensor<8xf32>
  }
  return %r#0, %r#1 : tensor<8xf32>, tensor<8xf32>
}

func.func @odd_rows(%x: tensor<6x10xf32>) -> tensor<6x10xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %y = scf.for %i = %c0 to %c6 step %c1 iter_args(%all = %x) -> tensor<6x10xf32> {
    %bit = arith.andi %i, %c1 : index
    %isOdd = arith.cmpi eq, %bit, %c1 : index
    %next = scf.if %isOdd -> tensor<6x10xf32> {
      %row = tensor.extract_slice %all[%i, 0] [1, 10] [1, 1] : tensor<6x10xf32> to tensor<10xf32>
      %square = arith.mulf %row, %row : tensor<10xf32>
      %new = tensor.insert_slice %square into %all[%i, 0] [1, 10] [1, 1] : tensor<10xf32> into tensor<6x10xf32>
      scf.yield %new : tensor<6x10xf32>
    } else {
      scf.yield %all : tensor<6x10xf32>
    }
    scf.yield %next : tensor<6x10xf32>
  }
  return %y : tensor<6x10xf32>
}

func.func @choose(%x: !any, %y: !any, %which: i32) -> (!any, !any) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %isFirst = arith.cmpi eq, %which, %c0 : i32
  %picked = scf.if %isFirst -> !any {
    scf.yield %x : !any
  } else {
    %isSecond = arith.cmpi eq, %which, %c1 : i32
    %other = scf.if %isSecond -> !any {
      scf.yield %y : !any
    } else {
      %squares = arith.mulf %y, %y : !any
      %both = tensor.concat dim(0) %x, %squares : (!any, !any) -> !any
      scf.yield %both : !any
    }
    scf.yield %other : !any
  }
  %twice = arith.addf %picked, %picked : !any
  %either = scf.if %isFirst -> !any {
    scf.yield %x : !any
  } else {
    scf.yield %y : !any
  }
  return %twice, %either : !any, !any
}

func.func @halve_until(%x: !any, %most: tensor<i32>) -> (!any, tensor<i32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %first = arith.constant 0 : index
  %limit = arith.constant 20.0 : f32
  %half = arith.constant 0.5 : f32
  %zero = arith.constant dense<0.0> : tensor<f32>
  %trips = tensor.extract %most[] : tensor<i32>
  %r:2 = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %x, %count = %c0) -> (!any, i32) : i32 {
    %squares = arith.mulf %h, %h : !any
    %sum = linalg.reduce { arith.addf } ins(%squares : !any) outs(%zero : tensor<f32>) dimensions = [0]
    %total = tensor.extract %sum[] : tensor<f32>
    %norm = math.sqrt %total : f32
    %isLarge = arith.cmpf ogt, %norm, %limit : f32
    %next:2 = scf.if %isLarge -> (!any, i32) {
      %size = tensor.dim %h, %first : !any
      %halves = tensor.splat %half[%size] : !any
      %halved = arith.mulf %h, %halves : !any
      %more = arith.addi %count, %c1 : i32
      scf.yield %halved, %more : !any, i32
    } else {
      scf.yield %h, %count : !any, i32
    }
    scf.yield %next#0, %next#1 : !any, i32
  }
  %counted = tensor.splat %r#1 : tensor<i32>
  return %r#0, %counted : !any, tensor<i32>
}

func.func @scalars(%x: tensor<5xf32>, %start: f32) -> tensor<5xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%sum = %start, %power = %start) -> (f32, f32) {
    %element = tensor.extract %x[%i] : tensor<5xf32>
    %more = arith.addf %sum, %element : f32
    %twice = arith.addf %power, %power : f32
    scf.yield %more, %twice : f32, f32
  }
  %sums = tensor.splat %r#0 : tensor<5xf32>
  %powers = tensor.splat %r#1 : tensor<5xf32>
  %scaled = arith.mulf %x, %sums : tensor<5xf32>
  %y = arith.addf %scaled, %powers : tensor<5xf32>
  return %y : tensor<5xf32>
}

func.func @flagged(%x: !any, %y: !any, %flag: tensor<i1>) -> !any {
  %isSet = tensor.extract %flag[] : tensor<i1>
  %z = scf.if %isSet -> !any {
    %twice = arith.addf %x, %x : !any
    scf.yield %twice : !any
  } else {
    %squares = arith.mulf %y, %y : !any
    scf.yield %squares : !any
  }
  return %z : !any
}

func.func @strided(%x: tensor<8xf32>, %from: index, %to: index, %step: index) -> tensor<8xf32> {
  %y = scf.for %i = %from to %to step %step iter_args(%all = %x) -> tensor<8xf32> {
    %one = tensor.extract_slice %all[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    %twice = arith.addf %one, %one : tensor<1xf32>
    %next = tensor.insert_slice %twice into %all[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    scf.yield %next : tensor<8xf32>
  }
  return %y : tensor<8xf32>
}

func.func @doubling(%x: !any, %n: index) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !any {
    %both = tensor.concat dim(0) %h, %h : (!any, !any) -> !any
    scf.yield %both : !any
  }
  return %y : !any
}
