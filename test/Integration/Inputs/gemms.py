"""Prints a function with one tc.matmul for each row of a table in a lit test.

    gemms.py FILE PREFIX...

A row is `PREFIX: MxNxK OPERAND RESULT [+c] [attributes]`, where +c adds a C of the
result's type. Braces expand as in a shell, so `64x64x{16,32}` is two rows. A comment
in the output gives the row of each result.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def expand(row: str) -> Iterator[str]:
    if group := re.search(r"\{([^{}]*)\}", row):
        for choice in group[1].split(","):
            yield from expand(row[: group.start()] + choice + row[group.end() :])
    else:
        yield row


def function(rows: list[str]) -> str:
    arguments, results, body = [], [], []
    for index, row in enumerate(rows):
        fields = re.fullmatch(r"(\d+)x(\d+)x(\d+) +(\w+) +(\w+) *(\+c)?(.*)", row)
        if not fields:
            sys.exit(f"cannot read the row '{row}'")
        m, n, k, operand, result, has_c, rest = fields.groups()
        attributes = re.findall(r"(?:<.*?>|\S)+", rest)
        a = f"{k}x{m}" if "transpose_a" in attributes else f"{m}x{k}"
        b = f"{n}x{k}" if "transpose_b" in attributes else f"{k}x{n}"
        d = f"tensor<{m}x{n}x{result}>"
        operands = {
            f"%a{index}": f"tensor<{a}x{operand}>",
            f"%b{index}": f"tensor<{b}x{operand}>",
            **({f"%c{index}": d} if has_c else {}),
        }
        arguments += [f"{name}: {type_}" for name, type_ in operands.items()]
        results.append(d)
        body += [
            f"  // result {index}: {row}",
            f"  %d{index} = tc.matmul {', '.join(operands)} {{{', '.join(attributes)}}}",
            f"      : ({', '.join(operands.values())}) -> {d}",
        ]
    values = ", ".join(f"%d{index}" for index in range(len(rows)))
    return "\n".join(
        [
            f"func.func @gemms({', '.join(arguments)}) -> ({', '.join(results)}) {{",
            *body,
            f"  return {values} : {', '.join(results)}",
            "}",
        ]
    )


def main(path: str, *prefixes: str) -> None:
    table = re.findall(rf"^(?:{'|'.join(prefixes)}): +(.*)", Path(path).read_text(), re.MULTILINE)
    if not table:
        sys.exit(f"{path} has no row that starts with {' or '.join(prefixes)}")
    print(function([row for line in table for row in expand(line)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
