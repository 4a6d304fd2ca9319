generators: [vault.yaml]
