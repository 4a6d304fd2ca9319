apiVersion: v2
name: db
version: 1.4.0
