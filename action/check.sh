#!/usr/bin/env bash
# Runs the check: annotations, then the job summary, the diff for a comment, and the SARIF report.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=action/base.sh
source "$(dirname "$0")/base.sh"
trap 'echo "exit-code=$?" >>"$GITHUB_OUTPUT"' EXIT

arguments=()

# add PREFIX LINES: an argument for each line, which no shell splits or expands.
add() {
  local line
  while IFS=$' \t\r' read -r line; do
    [[ -z $line ]] || arguments+=("$1$line")
  done <<<"$2"
}

# check FORMAT FILE: sets `status`, and ends the step if there is no report. A set that cannot be rendered leaves the
# report on the others whole.
check() {
  local said
  status=0
  said=$("$KUBEORDER_FOLDER/bin/kubeorder" check --format "$1" "${arguments[@]}" 2>&1 >"$2" </dev/null) || status=$?
  ((status <= 1)) || [[ $status == 2 && -s $2 ]] || fail "${said:-kubeorder ended with status $status.}"
  [[ -n $said && $1 == github ]] || return 0
  if grep -q 'unchecked-set.* on PATH' "$2"; then
    said+=$'\n'"Install it in an earlier step, such as azure/setup-helm, or azure/setup-kubectl for kustomizations."
  fi
  if ((status == 2)); then annotate error "$said"; else annotate warning "$said"; fi
}

[[ $INPUT_SUMMARY == true || $INPUT_SUMMARY == false ]] || fail "The summary must be true or false, not '$INPUT_SUMMARY'."
[[ $INPUT_COMMENT == true || $INPUT_COMMENT == false ]] || fail "The comment must be true or false, not '$INPUT_COMMENT'."
reports=$(mktemp -d "$KUBEORDER_FOLDER.XXXXXX")
enter_working_directory
[[ -z $SYNCED_FOLDER ]] || export KUBEORDER_CACHE_DIR=$SYNCED_FOLDER

find_since ||
  fail "The change cannot be checked: $since could not be fetched. Check out with fetch-depth: 0, or set since: none."
add --since= "$since"
add --applier= "$INPUT_APPLIER"
add --platform= "$INPUT_PLATFORM"
add --kubernetes-version= "$INPUT_KUBERNETES_VERSION"
add --existing= "$INPUT_EXISTING"
add --fail-on= "$INPUT_FAIL_ON"
add '' "$INPUT_ARGS"
arguments+=(--)
add '' "$INPUT_PATHS"

check github "$reports/annotations"
cat "$reports/annotations"

if [[ $INPUT_SUMMARY == true ]]; then
  check markdown "$reports/summary"
  cat "$reports/summary" >>"$GITHUB_STEP_SUMMARY"
fi

if [[ $INPUT_COMMENT == true ]]; then
  said=$("$KUBEORDER_FOLDER/bin/kubeorder" diff --format markdown "${arguments[@]}" 2>&1 >"$reports/diff" </dev/null) || true
  if [[ ! -s $reports/diff ]]; then
    annotate notice "There is no diff to show: $said"
    printf '## kubeorder diff\n\nThere is no diff to show. The job says why.\n' >"$reports/diff"
  fi
  echo "diff-file=$reports/diff" >>"$GITHUB_OUTPUT"
fi

if [[ -n $INPUT_SARIF_FILE ]]; then
  check sarif "$reports/sarif"
  cd "$GITHUB_WORKSPACE"
  said=$({ mkdir -p -- "$(dirname -- "$INPUT_SARIF_FILE")" && cat "$reports/sarif" >"$INPUT_SARIF_FILE"; } 2>&1) ||
    fail "Cannot write the sarif-file: $said"
fi

exit "$status"
