apiVersion: v1
kind: Service
metadata:
  name: db
  labels: {app: shop}
spec:
  clusterIP: None
  selector: {app: shop, tier: db}
  ports:
  - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels: {app: shop}
spec:
  serviceName: db
  selector:
    matchLabels: {app: shop, tier: db}
  template:
    metadata:
      labels: {app: shop, tier: db}
    spec:
      containers:
      - name: db
        image: example.com/shop/db:1
        ports:
        - {name: postgres, containerPort: 5432}
        envFrom:
        - secretRef: {name: db}
        volumeMounts:
        - {name: data, mountPath: /var/lib/postgresql}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
