name: kubeorder
description: Check that Kubernetes or OpenShift manifests will apply, and annotate where they will not
branding:
  icon: check-circle
  color: blue

inputs:
  paths:
    description: Files and folders that form one set, one on each line. By default, the whole repository.
  working-directory:
    description: The folder to run in.
    default: .
  applier:
    description: What applies the manifests, as --applier.
  platform:
    description: What the cluster runs, as --platform.
  kubernetes-version:
    description: The cluster's version, in quotes, such as "1.30".
  existing:
    description: Manifests of objects that the cluster has already, one path on each line.
  since:
    description: The git revision to compare with, as --since. `auto` is the base of a pull request or a merge queue, and `none` passes no flag.
    default: auto
  sync:
    description: Whether to run `kubeorder sync` first, and cache what it fetches, where there is a .kubeorder.lock.
    default: "true"
  fail-on:
    description: The least severity that fails the step, as --fail-on.
  args:
    description: More arguments for kubeorder check, one on each line.
  summary:
    description: Whether to list the findings in the job summary.
    default: "true"
  comment:
    description: Whether to keep one comment with the diff on the pull request. Where it may not write, the diff goes to the job summary.
    default: "false"
  github-token:
    description: The token for the comment. It needs the permission pull-requests write.
    default: ${{ github.token }}
  sarif-file:
    description: Where to write a SARIF report, relative to the workspace. By default, none is written.

outputs:
  exit-code:
    description: 0 if the check passed, 1 if it found errors, 2 if it could not be done.
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    - name: Download kubeorder
      id: download
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/download.sh"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}

    - name: Restore an earlier build
      id: restore
      if: steps.download.outputs.installed != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.download.outputs.folder }}
        key: ${{ steps.download.outputs.cache-key }}

    - name: Build kubeorder
      if: steps.download.outputs.installed != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/build.sh"
      env:
        KUBEORDER_FOLDER: ${{ steps.download.outputs.folder }}

    # Before the check, so that a job with findings fills the cache too.
    - name: Save the build
      if: steps.download.outputs.installed != 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.download.outputs.folder }}
        key: ${{ steps.download.outputs.cache-key }}

    - name: Look for a lock
      id: lock
      if: inputs.sync == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/lock.sh"
      env:
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - name: Restore the charts and schemas
      id: synced
      if: steps.lock.outputs.cache-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.lock.outputs.folder }}
        key: ${{ steps.lock.outputs.cache-key }}
        restore-keys: kubeorder-synced-

    - name: Fetch the charts and schemas
      id: sync
      if: steps.lock.outputs.cache-key != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/sync.sh"
      env:
        KUBEORDER_FOLDER: ${{ steps.download.outputs.folder }}
        KUBEORDER_CACHE_DIR: ${{ steps.lock.outputs.folder }}
        LOCK_FOLDER: ${{ steps.lock.outputs.lock-folder }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}

    - name: Save the charts and schemas
      if: steps.sync.outputs.is-whole == 'true' && steps.synced.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.lock.outputs.folder }}
        key: ${{ steps.lock.outputs.cache-key }}

    - name: Check the manifests
      id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"
      env:
        KUBEORDER_FOLDER: ${{ steps.download.outputs.folder }}
        SYNCED_FOLDER: ${{ steps.lock.outputs.folder }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_APPLIER: ${{ inputs.applier }}
        INPUT_PLATFORM: ${{ inputs.platform }}
        INPUT_KUBERNETES_VERSION: ${{ inputs.kubernetes-version }}
        INPUT_EXISTING: ${{ inputs.existing }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_COMMENT: ${{ inputs.comment }}

    # A step of its own, so that no program which reads the pull request's files has the token.
    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.check.outputs.diff-file != '' }}
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMENT_KEY: ${{ github.workflow }} ${{ github.job }} ${{ inputs.working-directory }} ${{ inputs.paths }} ${{ inputs.args }} ${{ inputs.kubernetes-version }}
        DIFF_FILE: ${{ steps.check.outputs.diff-file }}
        CHECK_STATUS: ${{ steps.check.outputs.exit-code }}
