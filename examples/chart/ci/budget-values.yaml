budget:
  enabled: true
