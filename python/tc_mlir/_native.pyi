"""The path of a warm call, in C++: lib/Python."""

from collections.abc import Callable
from typing import Any, NoReturn

from ._frameworks import FrameworkAdapter
from ._memory import Description
from ._plan import Recipe

def configure(
    adapters: dict[type, FrameworkAdapter | None],
    find_adapter: Callable[[type], FrameworkAdapter | None],
    plans: dict[Any, object],
    make_plan: Callable[[Any, tuple[Description, ...], int, tuple[float, ...], int], object],
    call_indirectly: Callable[..., Any],
    raise_last_error: Callable[[], NoReturn],
    /,
) -> None:
    """Gives `call` its two tables, what fills each on a miss, and its ways out."""

def call(
    recipe: Recipe,
    options: tuple[Any, ...],
    inputs: tuple[Any, ...],
    outputs: tuple[Any, ...],
    scalars: tuple[float, ...],
    /,
) -> Any:
    """Runs the plan that `recipe(call, *options)` makes for arrays like these."""

def call_interruptibly(function: Callable[[], int], /) -> int:
    """Calls `function`, and lets Ctrl-C stop its calls of the C interface."""

def capture(plan: object, addresses: tuple[int, ...], scalars: tuple[float, ...], /) -> int:
    """A new TcGraph of the steps of a decoded plan, with an address for each slot."""

def decode_plan(encoded: tuple[Any, ...], /) -> object: ...
def describe(capsule: object, /) -> Description: ...
def is_usable_table(capsule: object, /) -> bool: ...
def to_capsule(
    owner: object,
    address: int,
    device: tuple[int, int],
    dtype: tuple[int, int, int],
    sizes_and_strides: tuple[tuple[int, int], ...],
    versioned: bool,
    /,
) -> object: ...
