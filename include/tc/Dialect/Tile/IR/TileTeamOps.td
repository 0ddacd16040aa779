//===- TileTeamOps.td - Ping-pong consumer warpgroups ------*- tablegen -*-===//

#ifndef TC_DIALECT_TILE_IR_TILETEAMOPS_TD
#define TC_DIALECT_TILE_IR_TILETEAMOPS_TD

include "tc/Dialect/Tile/IR/TileConcurrentOps.td"

def Tile_TeamOp : Tile_Op<"team", [Pure]> {
  let summary = "Which ping-pong consumer runs the op: 0 or 1";
  let description = [{
    A first role with twice the kernel's `warps` is two teams, which CUTLASS
    calls ping-pong consumer warpgroups. Each runs the region on its own, with
    its own buffers and barriers. They share only the TMA rings.

    In a `staggered` kernel each warpgroup of the one consumer is a team, and the
    result may be 2 or more. They share all buffers, and pass the turn in a circle.

    ```mlir
    %team = tile.team
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tile_SkipOp : Tile_RingAccessOp<"skip"> {
  let summary = "Steps over the slots of a ring that the other consumer reads";
  let description = [{
    It waits for nothing. An mbarrier tells only two neighbouring phases apart,
    so the consumer must take its turn before it waits for the next slot.

    ```mlir
    tile.skip %ring by %steps : !tile.ring<4, [!tile.buffer<128x64xf16>]>
    ```
  }];
  let arguments = (ins Tile_RingType:$ring, I32:$slots);
  let assemblyFormat = "$ring `by` $slots attr-dict `:` qualified(type($ring))";
}

class Tile_TurnOp<string mnemonic> : Tile_Op<mnemonic> {
  let arguments = (ins I1:$condition);
  let assemblyFormat = "`if` $condition attr-dict";
  let hasVerifier = 1;
}

def Tile_TakeTurnOp : Tile_TurnOp<"take_turn"> {
  let summary = "Waits until the other ping-pong consumer has passed the turn";
  let description = [{
    ```mlir
    tile.take_turn if %isLater
    ```
  }];
}

def Tile_PassTurnOp : Tile_TurnOp<"pass_turn"> {
  let summary = "Lets the other ping-pong consumer go on from its tile.take_turn";
  let description = [{
    It does not wait. Each pass must be taken before the next.

    ```mlir
    tile.pass_turn if %hasNext
    ```
  }];
}

#endif // TC_DIALECT_TILE_IR_TILETEAMOPS_TD
