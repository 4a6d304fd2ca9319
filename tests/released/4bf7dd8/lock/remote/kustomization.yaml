resources:
  - https://git.example.test/team/base//web?ref=v1
  - https://files.example.test/extra.yaml
