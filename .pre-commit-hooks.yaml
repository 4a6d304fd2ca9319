# `always_run`, since pre-commit names no file for a commit that only deletes: `--changed` asks git for those.
# `require_serial`, since the files of one set must reach one run. A name that starts with `-` would pass for a flag.
- id: kubeorder
  name: kubeorder
  description: Check that the manifests will apply. Builds kubeorder from source.
  language: rust
  entry: kubeorder check --changed
  always_run: true
  require_serial: true
  exclude: ^-
  stages: &stages [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
- id: kubeorder-fix
  name: kubeorder fix
  description: Repair the manifests. Builds kubeorder from source.
  language: rust
  entry: kubeorder fix --changed
  always_run: true
  require_serial: true
  exclude: ^-
  stages: &fix-stages [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
- id: kubeorder-system
  name: kubeorder
  description: Check that the manifests will apply, with the kubeorder on your PATH.
  language: system
  entry: kubeorder check --changed
  always_run: true
  require_serial: true
  exclude: ^-
  stages: *stages
  minimum_pre_commit_version: 3.2.0
- id: kubeorder-fix-system
  name: kubeorder fix
  description: Repair the manifests, with the kubeorder on your PATH.
  language: system
  entry: kubeorder fix --changed
  always_run: true
  require_serial: true
  exclude: ^-
  stages: *fix-stages
  minimum_pre_commit_version: 3.2.0
