---
apiVersion: shop.example.test/v1
kind: Till
metadata: {name: big}
size: big
