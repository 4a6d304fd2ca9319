# shellcheck shell=bash
# What the scripts of the action and of a release share. They run under macOS's bash 3.2 too.

source_root=$(cd "$(dirname "$0")/.." && pwd)

# annotate LEVEL TEXT: the text stays one command's data, whatever it holds.
annotate() {
  local text=${2//'%'/%25}
  text=${text//$'\r'/%0D}
  printf '::%s title=kubeorder::%s\n' "$1" "${text//$'\n'/%0A}"
}

fail() {
  annotate error "$1"
  exit 2
}

enter_working_directory() {
  cd "$GITHUB_WORKSPACE" || exit
  cd -- "${INPUT_WORKING_DIRECTORY:-.}" 2>/dev/null || fail "The working-directory '$INPUT_WORKING_DIRECTORY' is not a folder."
}

# The SHA-256 of standard input.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

# A string of the [package] table in Cargo.toml.
package_field() {
  sed -n "/^$1 = \"/{s/^[^\"]*\"\([^\"]*\)\".*/\1/p;q;}" "$source_root/Cargo.toml"
}

# Names what the binary is built from. The runner fetches an action with no git history, and a
# tag, a branch and a commit that hold the same source should all get the same binary.
source_digest() (
  cd "$source_root" || exit
  files=$(find Cargo.toml Cargo.lock src schemas docs/rules -type f ! -name '*.pyc' | LC_ALL=C sort)
  { printf '%s\n' "$files" && tr '\n' '\0' <<<"$files" | xargs -0 cat; } | sha256
)

# Whether the folder holds a kubeorder that runs on this machine.
runs_here() {
  "$1/bin/kubeorder" --version >/dev/null 2>&1
}
