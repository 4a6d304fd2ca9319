#!/usr/bin/env bash
# Names the cache for the nearest .kubeorder.lock. Without a lock, or with a vendored cache, there is nothing to fetch.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

# A folder that is not there is for the check to report.
(enter_working_directory) >/dev/null || exit 0
enter_working_directory
until [[ -f .kubeorder.lock ]]; do
  [[ ! -e .git && $PWD != "$GITHUB_WORKSPACE" && $PWD != / ]] || exit 0
  cd ..
done
[[ ! -d .kubeorder-cache ]] || exit 0
{
  echo "folder=${KUBEORDER_CACHE_DIR:-${RUNNER_TEMP//\\//}/kubeorder-synced}"
  echo "lock-folder=$PWD"
  echo "cache-key=kubeorder-synced-$(sha256 <.kubeorder.lock)"
} >>"$GITHUB_OUTPUT"
