#!/usr/bin/env bash
# Runs every linter, and fails if any of them objects.
#
#   scripts/lint.sh BUILD_DIR [FILE...]
#
# With files, the C++ linters look at those alone.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=$1
shift

if (($#)); then
  sources=("$@")
else
  mapfile -t sources < <(git ls-files --cached --others --exclude-standard '*.cpp' '*.cu' '*.h')
fi

status=0
check() {
  echo "== $1"
  "${@:2}" || status=1
}

tidy() {
  local files
  mapfile -t files < <(printf '%s\n' "${sources[@]}" | grep '\.cpp$')
  .venv/bin/python scripts/tidy.py "$build" "${files[@]}"
}

check clang-format clang-format-22 --dry-run -Werror "${sources[@]}"
check "ruff check" .venv/bin/ruff check
check "ruff format" .venv/bin/ruff format --check
check mypy .venv/bin/mypy
check clang-tidy tidy
exit $status
