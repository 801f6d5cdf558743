# A web server that really runs: kinship up --runtime process --example greeter
# Its program comes from a ConfigMap, and needs python3 in /usr/bin.
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeting
data:
  text: Hello
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter-program
data:
  greeter.py: |
    import os, pathlib, signal, threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Greeter(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/healthz":
                self.answer(200, "alive")
            elif self.path == "/ready":
                self.answer(*((200, "ready") if os.path.exists("/tmp/open") else (503, "closed")))
            else:
                greeting = pathlib.Path("/etc/greeting/text").read_text().strip()
                self.answer(200, f"{greeting} from {os.environ['POD_NAME']}")
                print("greeted a visitor", flush=True)

        def answer(self, status, text):
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode() + b"\n")

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("", 8080), Greeter)
    # Requests that are under way are answered before the program ends.
    server.daemon_threads = False
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=server.shutdown).start())
    print("listening", flush=True)
    with server:
        server.serve_forever()
    print("stopped")
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  replicas: 3
  selector:
    matchLabels: {app: greeter}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      containers:
      - name: greeter
        image: python:3-slim
        command: [python3, /app/greeter.py]
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        ports:
        - {name: http, containerPort: 8080}
        lifecycle:
          postStart:
            exec:
              command: [touch, /tmp/open]
          # The Service stops sending connections before the server stops taking them.
          preStop:
            sleep: {seconds: 1}
        startupProbe:
          tcpSocket: {port: http}
          periodSeconds: 1
          failureThreshold: 30
        readinessProbe:
          httpGet: {path: /ready, port: http}
          periodSeconds: 1
        livenessProbe:
          httpGet: {path: /healthz, port: http}
        volumeMounts:
        - {name: program, mountPath: /app}
        - {name: greeting, mountPath: /etc/greeting}
      volumes:
      - name: program
        configMap: {name: greeter-program}
      - name: greeting
        configMap: {name: greeting}
---
apiVersion: v1
kind: Service
metadata:
  name: greeter
spec:
  type: NodePort
  selector: {app: greeter}
  ports:
  - {port: 80, targetPort: http}
