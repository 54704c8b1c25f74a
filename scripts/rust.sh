#!/usr/bin/env bash
# Makes sure that Rust can compile for TARGET. Where rustup cannot add it, installs conda-forge's
# Rust in PREFIX, whose bin folder the Makefile puts first on the PATH.
#
# Usage: rust.sh TARGET PREFIX
set -euo pipefail
target=$1 prefix=$2

if command -v rustc >/dev/null && [[ -d $(rustc --print target-libdir --target "$target") ]]; then
  exit
fi
if command -v rustup >/dev/null && rustup target add "$target"; then
  exit
fi
if ! command -v micromamba >/dev/null; then
  echo "Rust's $target target is missing. Install rustup or micromamba, and run this again." >&2
  exit 1
fi
micromamba create --quiet --yes --prefix "$PWD/$prefix" --channel conda-forge rust=1.96 "rust-std-$target=1.96"
