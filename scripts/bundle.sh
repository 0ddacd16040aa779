#!/usr/bin/env bash
# Packs the wheel and the GPU kit into dist/tc-kit.tar.xz.
#
#   scripts/bundle.sh WHEEL
set -euo pipefail
cd "$(dirname "$0")/.."
wheel=$1
archive=dist/tc-kit.tar.xz
limit=$((48 * 1024 * 1024))

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/tc-kit
mkdir -p "$root/bin" dist
cp --parents kit/*.py kit/*/*.py kit/tc-kit support/{__init__,conv_sources,cuda_arrays,device,row_sources,sources}.py "$root"
ln -s ../kit/tc-kit "$root/bin/tc-kit"
cp -r "$wheel" examples LICENSE "$root"
cp docs/*.md "$root"
git describe --always --dirty >"$root/COMMIT" || rm "$root/COMMIT"

# The wheel is compressed already.
tar -C "$stage" --owner=0 --group=0 -c tc-kit | xz -T0 -0 >"$stage/archive"
size=$(stat -c %s "$stage/archive")
if ((size > limit)); then
  echo "error: the bundle has $size bytes, and may have $limit" >&2
  exit 1
fi
mv "$stage/archive" $archive
echo "$archive: $((size / 1024)) KiB"
