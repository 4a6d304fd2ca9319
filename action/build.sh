#!/usr/bin/env bash
# Builds kubeorder from the action's own source, unless the cache had it.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

if runs_here "$KUBEORDER_FOLDER"; then
  echo "Using the cached build."
  exit 0
fi

# Not in the workspace, whose toolchain file and cargo settings are for another project.
cd "$source_root"
needed=$(package_field rust-version)
found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2) || found=0.0

if (($(cut -d . -f 2 <<<"$found") < $(cut -d . -f 2 <<<"$needed"))); then
  command -v rustup >/dev/null ||
    fail "No release binary fits, and a build needs Rust $needed or rustup. Install one in an earlier step."
  rustup toolchain install "$needed" --profile minimal --no-self-update
  export RUSTUP_TOOLCHAIN=$needed
fi

cargo install --locked --force --no-track --path . --root "$KUBEORDER_FOLDER" --target-dir "$KUBEORDER_FOLDER-target"
