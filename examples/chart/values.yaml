currency: EUR
budget:
  enabled: false
  minAvailable: 1
