---
apiVersion: shop.example.test/v1
kind: Cart
metadata: {name: big, namespace: shop}
size: big
