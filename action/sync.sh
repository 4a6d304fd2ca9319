#!/usr/bin/env bash
# Fetches what the lock names and the cache lacks. If that fails, the check still runs, and says what it could not see.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

enter_working_directory
if said=$("$KUBEORDER_FOLDER/bin/kubeorder" sync 2>&1 </dev/null); then
  echo "is-whole=true" >>"$GITHUB_OUTPUT"
else
  annotate warning "kubeorder sync failed: $said"
fi
