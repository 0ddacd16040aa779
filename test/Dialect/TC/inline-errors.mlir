// RUN: tc-opt %s --tc-inline --split-input-file --verify-diagnostics

func.func @self(%x: f32) -> f32 {
  // expected-error @+1 {{is recursive: @self leads back to this call}}
  %y = call @self(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func private @even(%x: f32) -> f32 {
  %y = call @odd(%x) : (f32) -> f32
  return %y : f32
}

func.func private @odd(%x: f32) -> f32 {
  // expected-error @+1 {{is recursive: @even leads back to this call}}
  %y = call @even(%x) : (f32) -> f32
  return %y : f32
}

func.func @main(%x: f32) -> f32 {
  %y = call @even(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func private @declared(f32) -> f32

func.func @main(%x: f32) -> f32 {
  // expected-error @+1 {{calls @declared, which has no body}}
  %y = call @declared(%x) : (f32) -> f32
  return %y : f32
}

// -----

func.func private @branches(%x: f32) -> f32 {
  // expected-error @+1 {{'cf.br' op is control flow}}
  cf.br ^next
^next:
  return %x : f32
}

func.func @main(%x: f32) -> f32 {
  %y = call @branches(%x) : (f32) -> f32
  return %y : f32
}
