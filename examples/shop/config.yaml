apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  labels: {app: shop}
data:
  CURRENCY: EUR
  DATABASE_HOST: db
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  labels: {app: shop}
stringData:
  POSTGRES_PASSWORD: only-an-example
