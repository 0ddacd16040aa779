#!/usr/bin/env bash
# Installs what is missing: Debian's packages, and Python's in .venv.
#
#   scripts/setup.sh [lint] [full] [torch]
#
# `lint` adds the C++ linters, and `full` the heavy test dependencies. `torch`
# puts PyTorch in .venv-torch, since it wants other versions of NVIDIA's
# packages. With MLIR_DIR set, Debian's MLIR is left out.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(ccache clang-22 cmake g++ libgtest-dev lld-22 ninja-build
          python3-dev python3-venv xz-utils zlib1g-dev)
if [[ -z ${MLIR_DIR:-} ]]; then
  packages+=(libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools)
fi
requirements=(dev)
for part in "$@"; do
  case $part in
    lint) packages+=(clang-format-22 clang-tidy-22 libclang-rt-22-dev) ;;
    full | torch) requirements+=("$part") ;;
    *) echo "error: unknown part '$part'; expected lint, full or torch" >&2; exit 1 ;;
  esac
done

install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "note: without apt-get, these are yours to install: ${packages[*]}" >&2
    return
  fi
  local missing=() sudo=() package
  for package in "${packages[@]}"; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python_packages() {
  local name venv
  for name in "${requirements[@]}"; do
    [[ $name == torch ]] && venv=.venv-torch || venv=.venv
    [[ -x $venv/bin/pip ]] || python3 -m venv $venv
    # A copy of the list records that it has been installed.
    if ! cmp -s "requirements/$name.txt" "$venv/$name.txt"; then
      echo "Installing requirements/$name.txt in $venv"
      $venv/bin/pip install -q --disable-pip-version-check --no-compile -r "requirements/$name.txt"
      cp "requirements/$name.txt" "$venv/$name.txt"
    fi
  done
  # The build, the tests and the tools look for NVIDIA's toolkit here.
  (cd .venv && ln -sfn lib/python3*/site-packages/nvidia/cu13 cuda)
  (cd .venv && ln -sfn lib/python3*/site-packages/nvidia/cuda_nvcc cuda12)
}

# No Python package has a disassembler that still reads sm_70. Without one, the
# tests that count its instructions are skipped.
install_old_disassembler() {
  [[ " ${requirements[*]} " == *" full "* && ! -x .venv/nvdisasm12/bin/nvdisasm ]] || return 0
  if ! command -v micromamba >/dev/null ||
    ! micromamba create -qy -p "$PWD/.venv/nvdisasm12" -c conda-forge cuda-nvdisasm=12.9; then
    echo "note: micromamba is missing or failed, so there is no nvdisasm for sm_70" >&2
  fi
}

install_system_packages
install_python_packages
install_old_disassembler
