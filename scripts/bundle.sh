#!/usr/bin/env bash
# Packs a static release build and the GPU kit into dist/tc-kit.tar.xz.
#
#   scripts/bundle.sh BUILD_DIR
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
archive=dist/tc-kit.tar.xz
limit=$((40 * 1024 * 1024))

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/tc-kit
mkdir -p "$root"/{bin,lib,kit} dist
cp "$build"/bin/tc-{compile,opt,run} "$root/bin"
cp "$build"/lib/libtc{,_emulator}.so "$root/lib"
strip "$root"/bin/* "$root"/lib/*
cp kit/*.py kit/tc-kit "$root/kit"
ln -s ../kit/tc-kit "$root/bin/tc-kit"
cp -r examples LICENSE "$root"
cp docs/{checking,gpu-kit,tools}.md "$root"

tar -C "$stage" --owner=0 --group=0 -c tc-kit | xz -T0 -3 >"$stage/archive"
size=$(stat -c %s "$stage/archive")
if ((size > limit)); then
  echo "error: the bundle has $size bytes, and may have $limit" >&2
  exit 1
fi
mv "$stage/archive" $archive
echo "$archive: $((size / 1024)) KiB"
