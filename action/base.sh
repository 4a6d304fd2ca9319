# shellcheck shell=bash
# Finds the revision to compare with. By default a workflow checks out one commit, with no history.

# find_since: sets `since` to the revision, or to nothing where the action is to pass none. It fails if the base of a pull
# request or a merge queue cannot be fetched.
find_since() {
  since=
  if [[ $INPUT_SINCE != auto ]]; then
    [[ $INPUT_SINCE == none ]] || read -r since <<<"$INPUT_SINCE"
  elif [[ $INPUT_ARGS == *--since* || $INPUT_ARGS == *--previous* ]]; then
    return 0
  elif [[ -n ${QUEUE_BASE:-} ]]; then
    since=$QUEUE_BASE
    fetch_base "$since" "$since"
  elif [[ -n ${GITHUB_BASE_REF:-} ]]; then
    since=origin/$GITHUB_BASE_REF
    fetch_base "refs/remotes/$since" "+refs/heads/$GITHUB_BASE_REF:refs/remotes/$since"
  fi
}

# fetch_base REVISION REFSPEC: succeeds once the clone shows where HEAD branched off the revision.
fetch_base() {
  local base=$1 depth
  for depth in --depth=2 --depth=100 --depth=2000 --unshallow ''; do
    if git merge-base "$base" HEAD >/dev/null 2>&1; then
      # A partial clone fetches the earlier files now. kubeorder itself fetches nothing.
      git diff --shortstat "$base...HEAD" >/dev/null 2>&1
      return
    fi
    # A depth would cut a whole clone short.
    [[ -n $depth && $(git rev-parse --is-shallow-repository 2>/dev/null) != true ]] && continue
    GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags ${depth:+"$depth"} origin \
      "$2" "$(git rev-parse HEAD 2>/dev/null)" 2>/dev/null || return
  done
  git merge-base "$base" HEAD >/dev/null 2>&1
}
