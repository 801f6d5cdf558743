apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {app: shop}
spec:
  selector: {app: shop, tier: web}
  ports:
  - {name: http, port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: shop}
spec:
  replicas: 3
  progressDeadlineSeconds: 10
  selector:
    matchLabels: {app: shop, tier: web}
  template:
    metadata:
      labels: {app: shop, tier: web}
    spec:
      containers:
      - name: web
        image: example.com/shop/web:1
        ports:
        - {name: http, containerPort: 8080}
        envFrom:
        - configMapRef: {name: shop}
        - secretRef: {name: db}
