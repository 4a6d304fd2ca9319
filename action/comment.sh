#!/usr/bin/env bash
# Keeps one comment on the pull request up to date with the diff. Where it may not write, the diff goes to the job
# summary. The check alone decides whether the job passes, so nothing here fails it.
set -euo pipefail
# shellcheck source=action/common.sh
source "$(dirname "$0")/common.sh"

per_page=100
answer=$DIFF_FILE.answer
comments=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
# Each use of the action has a comment of its own.
marker="<!-- kubeorder $(printf '%s' "$COMMENT_KEY" | sha256 | cut -c 1-16) -->"

to_summary() {
  annotate notice "The diff is in the job summary, and not in a comment: $1"
  { echo && cat "$DIFF_FILE"; } >>"$GITHUB_STEP_SUMMARY"
  exit 0
}

# request METHOD URL [ARGUMENT...]: sets `code`, and leaves the body in $answer. The token is in no process's arguments.
request() {
  code=$(curl --silent --max-time 60 --request "$1" --url "$2" --output "$answer" --write-out '%{http_code}' "${@:3}" \
    --header 'Accept: application/vnd.github+json' --header 'X-GitHub-Api-Version: 2022-11-28' \
    --header @- <<<"Authorization: Bearer $GITHUB_TOKEN") || true
}

require_success() {
  case $code in
  2??) ;;
  403 | 404) to_summary "the token may not write to the pull request. It needs 'pull-requests: write', which a fork's never has." ;;
  000) to_summary "GitHub's API did not answer." ;;
  *) to_summary "GitHub's API answered with status $code." ;;
  esac
}

# Sets `own`, the id of the comment, if there is one. Anyone can copy the marker, so its author must be the token's.
find_own() {
  local login='' page=1
  # The token of an app, as a workflow's is, has no user.
  request GET "$GITHUB_API_URL/user"
  [[ $code != 200 ]] || login=$(jq -r .login "$answer")
  while :; do
    request GET "$comments/$PULL_REQUEST/comments?per_page=$per_page&page=$page"
    require_success
    own=$(jq -r --arg marker "$marker" --arg login "$login" '
      map(select((.body // "" | startswith($marker)) and
        if $login == "" then .user.type == "Bot" else .user.login == $login end)) | .[0].id // ""' "$answer") ||
      to_summary "GitHub's API gave no list of comments."
    [[ -z $own && $(jq length "$answer") == "$per_page" ]] || return 0
    page=$((page + 1))
  done
}

body() {
  echo "$marker"
  case $CHECK_STATUS in
  0) ;;
  1) printf '> [!CAUTION]\n> The check fails. The job has all its findings.\n\n' ;;
  *) printf '> [!CAUTION]\n> The check could not be done in full. The job says why.\n\n' ;;
  esac
  cat "$DIFF_FILE"
}

[[ -n $PULL_REQUEST ]] || to_summary "this run is not for a pull request."
command -v jq >/dev/null || to_summary "jq is not on PATH."
find_own
body | jq --raw-input --slurp '{body: .}' >"$DIFF_FILE.request"
send=(--header 'Content-Type: application/json' --data-binary "@$DIFF_FILE.request")
if [[ -n $own ]]; then
  request PATCH "$comments/comments/$own" "${send[@]}"
elif [[ $CHECK_STATUS != 0 ]] || grep -q '^\(###\|<details\)' "$DIFF_FILE"; then
  request POST "$comments/$PULL_REQUEST/comments" "${send[@]}"
else
  # A pull request that leaves every object alone needs no comment.
  exit 0
fi
require_success
