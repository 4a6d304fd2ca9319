# shellcheck shell=bash
# Finds the base of a pull request. By default a workflow checks out one commit, with no history.

# fetch_base BRANCH: succeeds once the clone shows where HEAD branched off origin/BRANCH.
fetch_base() {
  local base=refs/remotes/origin/$1 depth
  for depth in --depth=2 --depth=100 --depth=2000 --unshallow ''; do
    if git merge-base "$base" HEAD >/dev/null 2>&1; then
      # A partial clone fetches the earlier files now. kubeorder itself fetches nothing.
      git diff --shortstat "$base...HEAD" >/dev/null 2>&1
      return
    fi
    # A depth would cut a whole clone short.
    [[ -n $depth && $(git rev-parse --is-shallow-repository 2>/dev/null) != true ]] && continue
    GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags ${depth:+"$depth"} origin \
      "+refs/heads/$1:$base" "$(git rev-parse HEAD 2>/dev/null)" 2>/dev/null || return
  done
  git merge-base "$base" HEAD >/dev/null 2>&1
}
