first: a: b
---
second: {{ value }}
