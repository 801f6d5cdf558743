# The web tier: nginx answers HTTP itself, and passes SQL connections on to the Service db.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  nginx.conf: |
    # Some builds of nginx have the stream module as a file to load.
    include /etc/nginx/modules-enabled/*.conf;
    user www-data;
    error_log /var/log/nginx/error.log notice;
    events {}
    http {
      access_log /var/log/nginx/access.log;
      server {
        listen 80;
        return 200 "Hello from $hostname\n";
      }
    }
    stream {
      server {
        listen 3306;
        proxy_pass db:3306;
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels: {app: web}
spec:
  type: NodePort
  selector: {app: web}
  ports:
  - {name: http, port: 80, targetPort: http}
  - {name: sql, port: 3306, targetPort: sql}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: nginx
        image: nginx:stable
        ports:
        - {name: http, containerPort: 80}
        - {name: sql, containerPort: 3306}
        readinessProbe:
          httpGet: {path: /, port: http}
          periodSeconds: 2
        # A Pod that is being deleted keeps serving until the Service has stopped sending it connections.
        lifecycle:
          preStop:
            sleep: {seconds: 2}
        volumeMounts:
        - {name: config, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf}
      volumes:
      - name: config
        configMap: {name: web}
