apiVersion: v2
name: unnamed
version: 1.0.0
