#!/usr/bin/env bash
# seal.sh TAG FOLDER: adds to a release's files the two that download.sh checks them by.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

version=$(package_field version)
[[ $1 == "v$version" ]] || fail "The tag is $1, but Cargo.toml has version $version."

cd "$2"
source_digest >SOURCE
for file in SOURCE kubeorder-*; do
  checksum=$(sha256 <"$file")
  echo "$checksum  $file"
done >SHA256SUMS
