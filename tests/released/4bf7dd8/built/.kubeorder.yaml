version: 1
fail-on: note
