resources: [service.yaml]
patches: [{path: patch.yaml}]
