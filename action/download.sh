#!/usr/bin/env bash
# Installs the release binary that was built from this very source, if there is one.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

digest=$(source_digest)
folder=${RUNNER_TEMP//\\//}/kubeorder-$digest
release=$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-}/releases/download/v$(package_field version)

finish() {
  echo "$2"
  {
    echo "installed=$1"
    echo "folder=$folder"
    echo "cache-key=kubeorder-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$digest"
  } >>"$GITHUB_OUTPUT"
  exit 0
}

fetch() {
  curl --fail --silent --location --retry 3 --connect-timeout 20 --max-time 300 --output "$1" "$release/$1"
}

runs_here "$folder" && finish true "An earlier step has installed kubeorder."
[[ -n ${ACTION_REPOSITORY:-} ]] || finish false "A local action has no releases."

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) target=x86_64-unknown-linux-gnu ;;
  Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  Windows-X64) target=x86_64-pc-windows-msvc ;;
  *) finish false "There are no release binaries for $RUNNER_OS on $RUNNER_ARCH." ;;
esac
archive=kubeorder-$target.tar.gz

cd "$(mktemp -d "$folder.XXXXXX")"
fetch SOURCE || finish false "Could not get a release from $release."
[[ $(<SOURCE) == "$digest" ]] || finish false "The release was built from other source than this ref's."
fetch "$archive" || finish false "Could not get $archive from $release."

fetch SHA256SUMS || fail "Could not get SHA256SUMS from $release, so $archive cannot be verified."
expected=$(awk -v name="$archive" '$2 == name { print $1 }' SHA256SUMS)
actual=$(sha256 <"$archive")
[[ $actual == "$expected" ]] || fail "The checksum of $archive is $actual, but the release lists ${expected:-none}."

mkdir -p "$folder/bin"
tar -xzf "$archive" -C "$folder/bin"
runs_here "$folder" || finish false "The release binary does not run on this machine."
finish true "Installed $archive from $release."
