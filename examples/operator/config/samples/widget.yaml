apiVersion: shop.example.com/v1
kind: Widget
metadata:
  name: sample
spec:
  replica: 2
