"""Traces the `score_mod` of `tc.attention` into steps, and finds the arrays that it indexes.

Every call traces anew, since a closure can change while its function stays the same. The steps
are part of the key of the call's plan, and the arrays are inputs of the call.
"""

from __future__ import annotations

import numbers
import operator
import sys
from collections.abc import Callable, Iterable
from functools import partial, partialmethod
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple, NoReturn

from ._dtypes import to_dtype
from ._score_steps import ARGUMENTS, FORMULAS, Step

# NumPy's and PyTorch's names, where they are not those of FORMULAS.
_SYNONYMS = {
    "subtract": "sub",
    "multiply": "mul",
    "negative": "neg",
    "absolute": "abs",
    "power": "pow",
    "divide": "truediv",
    "true_divide": "truediv",
    "div": "truediv",
    "clamp": "clip",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "bitwise_not": "invert",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
    **{f"bitwise_{name}": name for name in ("and", "or", "xor")},
    **{f"{kind}left_shift": "lshift" for kind in ("", "bitwise_")},
    **{f"{kind}right_shift": "rshift" for kind in ("", "bitwise_")},
}

_CASTS = {"bool": "bool", "int32": "int", "int64": "long", "float32": "float"}


class _Trace:
    def __init__(self) -> None:
        self.steps: list[Step] = [(name,) for name in ARGUMENTS]
        self.arrays: list[Any] = []
        self._captured: dict[int, tuple[Any, Any]] = {}

    def add(self, *step: Any) -> Traced:
        self.steps.append(step)
        return Traced(self, len(self.steps) - 1)

    def place_of(self, value: Any) -> int:
        """The step that gives `value`."""
        if _is_array(value):
            value = Captured(self, value)
        if isinstance(value, _Operand):
            if value._trace is not self:
                raise ValueError("score_mod uses a value that it kept from an earlier call")
            return value._get_place()
        value = value.item() if hasattr(value, "item") else value
        if not isinstance(value, numbers.Real):
            raise TypeError(f"score_mod must compute with real numbers, not with {value!r}")
        # As keys, 1 is equal to 1.0 and to True, 0.0 to -0.0, and NaN to nothing.
        return self.add("constant", repr(value))._place

    def apply(self, name: str, *operands: Any, **keywords: Any) -> Traced:
        known = _SYNONYMS.get(name, name)
        if known == "clip":
            return self._clip(*operands, **keywords)
        if known not in FORMULAS:
            raise TypeError(f"score_mod cannot use {name}; it has clip, {', '.join(FORMULAS)}")
        count = FORMULAS[known].__code__.co_argcount
        if keywords or len(operands) != count:
            raise TypeError(f"in score_mod, {name} takes {count} operands and no keywords")
        return self.add(known, *map(self.place_of, operands))

    def _clip(self, x: Any, min: Any = None, max: Any = None) -> Traced:
        raised = Traced(self, self.place_of(x)) if min is None else self.apply("maximum", x, min)
        return raised if max is None else self.apply("minimum", raised, max)

    def load(self, array: Any, indices: tuple[Any, ...]) -> Traced:
        if not any(array is known for known in self.arrays):
            if getattr(array, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
                raise ValueError(
                    "score_mod uses a tensor that requires a gradient, but has no backward pass; "
                    "use torch.no_grad() or detach()"
                )
            self.arrays.append(array)
        [number] = (number for number, known in enumerate(self.arrays) if known is array)
        return self.add("load", number, *map(self.place_of, indices))

    def capture(self, value: Any) -> Any:
        """`value`, with a Captured for each array that it is, holds or names.

        Only PyTorch lets an index take over `array[index]`, so the function is given other arrays.
        """
        if id(value) not in self._captured:
            # The entry keeps the id in use, and ends a recursion.
            self._captured[id(value)] = value, value
            self._captured[id(value)] = value, self._capture_anew(value)
        return self._captured[id(value)][1]

    def _capture_anew(self, value: Any) -> Any:
        if _is_array(value):
            return Captured(self, value)
        if type(value) in (tuple, list):
            items = [*map(self.capture, value)]
            return value if _are_same(items, value) else type(value)(items)
        if type(value) is dict:
            items = [*map(self.capture, value.values())]
            is_same = _are_same(items, value.values())
            return value if is_same else dict(zip(value, items, strict=True))
        if isinstance(value, partial):
            function, arguments, keywords = self.capture((value.func, value.args, value.keywords))
            return partial(function, *arguments, **keywords)
        if isinstance(value, MethodType):
            return MethodType(self.capture(value.__func__), value.__self__)
        return self._capture_function(value) if isinstance(value, FunctionType) else value

    def _capture_function(self, function: FunctionType) -> FunctionType:
        names = _get_names(function.__code__) & function.__globals__.keys()
        cells = function.__closure__ or ()
        before = (
            {name: function.__globals__[name] for name in names},
            {place: cell.cell_contents for place, cell in enumerate(cells) if cell != CellType()},
            function.__defaults__,
            function.__kwdefaults__,
        )
        after = self.capture(before)
        if after is before:
            return function
        named, enclosed, defaults, keyword_defaults = after
        closure = tuple(
            cell if enclosed.get(place) is before[1].get(place) else CellType(enclosed[place])
            for place, cell in enumerate(cells)
        )
        copy = FunctionType(
            function.__code__, function.__globals__ | named, None, defaults, closure
        )
        copy.__kwdefaults__ = keyword_defaults
        return copy


def _are_same(these: Iterable[Any], those: Iterable[Any]) -> bool:
    return all(map(operator.is_, these, those))


def _is_array(value: Any) -> bool:
    return hasattr(type(value), "__dlpack__")


def _get_names(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_get_names, inner))


class _TypeOf(NamedTuple):
    """Stands for a value's dtype, which is not known before the arrays are."""

    value: _Operand


class _Operand:
    """Has Python's operators, and the elementwise functions of NumPy and PyTorch."""

    _trace: _Trace

    def _get_place(self) -> int:
        raise NotImplementedError

    def _apply(self, name: str, *others: Any, **keywords: Any) -> Traced:
        return self._trace.apply(name, self, *others, **keywords)

    def _apply_reflected(self, name: str, other: Any) -> Traced:
        return self._trace.apply(name, other, self)

    @property
    def dtype(self) -> _TypeOf:
        return _TypeOf(self)

    def to(self, dtype: Any) -> Traced:
        if isinstance(dtype, _TypeOf):
            return self._apply("type_as", dtype.value)
        if (name := to_dtype(dtype).name) not in _CASTS:
            raise TypeError(f"score_mod casts to {name}, but has only {', '.join(_CASTS)}")
        return self._apply(_CASTS[name])

    astype = to

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        """PyTorch's methods, such as `score.tanh()`."""
        if name == "where" or _SYNONYMS.get(name, name) not in (*FORMULAS, "clip"):
            raise AttributeError(f"a value in score_mod has no attribute {name!r}")
        return partial(self._apply, name)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Traced:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return self._trace.apply(name, *operands, **keywords)

    def __array_function__(self, function: Any, _: Any, operands: Any, keywords: Any) -> Traced:
        return self._trace.apply(function.__name__, *operands, **keywords)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, operands: Any, keywords: Any = None) -> Any:
        name, keywords = function.__name__.strip("_"), keywords or {}
        indices = operands[1] if name == "getitem" and isinstance(operands[1], tuple) else ()
        values = (*operands, *indices, *keywords.values())
        trace = next(each._trace for each in values if isinstance(each, _Operand))
        if name == "getitem":
            return Captured(trace, operands[0])[operands[1]]
        return trace.apply(name, *operands, **keywords)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "score_mod is traced once for all scores, so it cannot branch on a value; use "
            "np.where, np.minimum and np.maximum, and & | ~ in place of and, or and not"
        )

    def __float__(self) -> NoReturn:
        raise TypeError("a value in score_mod is no Python number; use np.tanh, not math.tanh")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            "score_mod can index only an array that it names itself; write `slopes = self.slopes` "
            "before the function, and `slopes[h]` in it"
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a value in score_mod is no Python integer, so it cannot index a list or a tuple; use "
            "an array, and make it before the function"
        )


for _name in ("neg", "abs", "invert", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Operand, f"__{_name}__", partialmethod(_Operand._apply, _name))
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
for _name in (*_ARITHMETIC, "and", "or", "xor", "lshift", "rshift"):
    setattr(_Operand, f"__{_name}__", partialmethod(_Operand._apply, _name))
    setattr(_Operand, f"__r{_name}__", partialmethod(_Operand._apply_reflected, _name))


class Traced(_Operand):
    """A score, a position, or a number that is computed from them."""

    def __init__(self, trace: _Trace, place: int) -> None:
        self._trace, self._place = trace, place

    def _get_place(self) -> int:
        return self._place


class Captured(_Operand):
    """An array, and the indices that it has got so far."""

    def __init__(self, trace: _Trace, array: Any, indices: tuple[Any, ...] = ()) -> None:
        self._trace, self._array, self._indices = trace, array, indices
        self.shape = tuple(array.shape[len(indices) :])

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> _Operand:
        added = key if isinstance(key, tuple) else (key,)
        is_slice = any(each is None or each is ... or isinstance(each, slice) for each in added)
        if is_slice or len(added) > len(self.shape):
            self._refuse()
        rest = Captured(self._trace, self._array, (*self._indices, *added))
        return rest if rest.shape else Traced(self._trace, rest._get_place())

    def _get_place(self) -> int:
        if self.shape:
            self._refuse()
        return self._trace.load(self._array, self._indices)._place

    def _refuse(self) -> NoReturn:
        raise TypeError(
            f"score_mod must give an array of shape {tuple(self._array.shape)} one integer index "
            "for each dimension; slice it and compute on it before the call"
        )


def trace_score_mod(function: Any) -> tuple[tuple[Step, ...], list[Any]]:
    """The steps, of which the last gives the new score, and the arrays that they load from."""
    if not callable(function):
        raise TypeError(f"score_mod must be a function of (score, b, h, i, j), not {function!r}")
    trace = _Trace()
    result = trace.capture(function)(*(Traced(trace, place) for place in range(len(ARGUMENTS))))
    trace.add("score", trace.place_of(result))
    return tuple(trace.steps), trace.arrays
