# The database tier: MariaDB, with its data on a PVC.
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  MARIADB_ROOT_PASSWORD: example-root-password
  MARIADB_DATABASE: guestbook
  MARIADB_USER: guest
  MARIADB_PASSWORD: example-password
---
# The image runs these files once, when the data folder is empty.
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-schema
data:
  schema.sql: |
    CREATE TABLE visitors (name VARCHAR(100) PRIMARY KEY);
---
# nginx resolves this name only when it starts, so the Service has a cluster IP, which outlasts the Pod.
apiVersion: v1
kind: Service
metadata:
  name: db
  labels: {app: db}
spec:
  selector: {app: db}
  ports:
  - {name: sql, port: 3306}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  labels: {app: db}
spec:
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: mariadb
        image: mariadb:10.11
        envFrom:
        - secretRef: {name: db}
        ports:
        - {name: sql, containerPort: 3306}
        # The server that sets up an empty data folder does not listen on TCP, so this waits for the final one.
        readinessProbe:
          exec:
            command: [sh, -c, 'mariadb -h 127.0.0.1 -u "$MARIADB_USER" -p"$MARIADB_PASSWORD" -e "SELECT 1"']
          periodSeconds: 2
          timeoutSeconds: 5
        volumeMounts:
        - {name: data, mountPath: /var/lib/mysql}
        - {name: schema, mountPath: /docker-entrypoint-initdb.d}
      volumes:
      - name: schema
        configMap: {name: db-schema}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
