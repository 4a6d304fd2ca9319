kind: ConfigMap
---
- a list
