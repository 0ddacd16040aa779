// One matmul at each level of the pipeline. What each level prints parses again.

// DEFINE: %{chip} = sm_90a
// DEFINE: %{level} = tc
// DEFINE: %{show} = tc-opt %s --lower-to-tensorcore="chip=%{chip} stop-after=%{level}" \
// DEFINE:   | tc-opt | FileCheck %s --check-prefixes

func.func @matmul(%a: tensor<72x200xf16>, %b: tensor<200x40xf16>) -> tensor<72x40xf32> {
  %d = tc.matmul %a, %b : (tensor<72x200xf16>, tensor<200x40xf16>) -> tensor<72x40xf32>
  return %d : tensor<72x40xf32>
}

// RUN: %{show}=TC
// TC: tc.chip = "sm_90a"
// TC: tc.group {{.*}} #tc.schedule<tile = {{.*}}, stages = {{.*}}, warps = {{.*}}, cluster =

// REDEFINE: %{level} = tile
// RUN: %{show}=TILE --implicit-check-not=tc.group --implicit-check-not=tile.ring
// TILE: tile.kernel
// TILE: tile.for_work
// TILE: tile.mma
// TILE: tile.launch

// REDEFINE: %{level} = pipeline
// RUN: %{show}=RING,TMA
// RING: tile.ring
// TMA-DAG: tile.mma async
// TMA-DAG: tile.copy_in {{.*}} by tma
// TMA-DAG: tile.tensor_map

// REDEFINE: %{chip} = sm_80
// RUN: %{show}=RING,ASYNC
// ASYNC: tile.copy_in {{.*}} by async
// ASYNC: tile.read

// REDEFINE: %{level} = nvgpu
// RUN: %{show}=NVGPU --implicit-check-not=tile.
// NVGPU: gpu.module
// NVGPU-DAG: nvgpu.device_async_copy
// NVGPU-DAG: nvgpu.ldmatrix
// NVGPU-DAG: nvgpu.mma.sync

// The last level has upstream dialects only, and tc-run takes it.

// DEFINE: %{upstream} = tc-opt %s --lower-to-tensorcore=chip=%{chip} | mlir-opt \
// DEFINE:   | FileCheck %s --check-prefix=NVVM -DCHIP=%{chip} --implicit-check-not=gpu.binary
// DEFINE: %{piped} = tc-opt %s --lower-to-tensorcore=chip=%{chip} \
// DEFINE:   | %tc-run - --input=72x200xf16=2 --input=200x40xf16=-3 \
// DEFINE:       --expected-output=72x40xf32=-1200 --rtol=0 --atol=0

// RUN: %{upstream}
// RUN: %if sm_80 %{ %{piped} %}
// REDEFINE: %{chip} = sm_90a
// RUN: %{upstream}
// RUN: %if sm_90a %{ %{piped} %}
// NVVM-DAG: gpu.module {{.*}} [#nvvm.target<{{.*}}chip = "[[CHIP]]"
// NVVM-DAG: tc.signature = (tensor<72x200xf16>, tensor<200x40xf16>) -> tensor<72x40xf32>
