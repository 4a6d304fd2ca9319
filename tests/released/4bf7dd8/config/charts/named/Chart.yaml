apiVersion: v2
name: named
version: 1.0.0
