#!/usr/bin/env bash
# Fetches what the cache lacks of the lock, and of the base's. If that fails, the check still runs, and fails for each set
# that it could not see.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=action/base.sh
source "$(dirname "$0")/base.sh"

# The cache of another lock is restored where this one has none yet, so it would grow with every change of the lock.
drop_unused_sources() {
  local locks folder
  locks=$(cd "$LOCK_FOLDER" && cat .kubeorder.lock && { git show "$(git merge-base "$since" HEAD):./.kubeorder.lock" || true; } 2>/dev/null)
  for folder in "$KUBEORDER_CACHE_DIR"/*; do
    [[ ! ${folder##*/} =~ ^[0-9a-f]{64}$ || $locks == *"${folder##*/}"* ]] || rm -rf -- "$folder"
  done
}

enter_working_directory
# A base that cannot be had is for the check to report.
find_since || since=
if [[ -z $since && $INPUT_ARGS =~ --since[=[:space:]]+([^[:space:]]+) ]]; then
  since=${BASH_REMATCH[1]}
fi
if said=$("$KUBEORDER_FOLDER/bin/kubeorder" sync ${since:+"--since=$since"} 2>&1 </dev/null); then
  echo "is-whole=true" >>"$GITHUB_OUTPUT"
  # Only the action's own folder, and only where it is known which earlier lock counts.
  [[ -z $since || $KUBEORDER_CACHE_DIR != "${RUNNER_TEMP//\\//}/kubeorder-synced" ]] || drop_unused_sources
else
  annotate warning "kubeorder sync failed: $said"
fi
