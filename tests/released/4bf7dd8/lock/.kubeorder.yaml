version: 1
sets:
  - {paths: [custom], platform: openshift, openshift-version: "4.20"}
  - {paths: [remote]}
  - {paths: [chart]}
