apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller-manager
  namespace: system
spec:
  selector:
    matchLabels: {control-plane: controller-manager}
  template:
    metadata:
      labels: {control-plane: controller-manager}
    spec:
      serviceAccountName: controller-manager
      securityContext: {runAsNonRoot: true}
      containers:
      - name: manager
        image: site-operator:latest
        imagePullPolicy: IfNotPresent # The default for the tag latest is Always, which ignores a loaded image.
        args: [-webhook-cert-dir, /certificate]
        securityContext: {readOnlyRootFilesystem: true}
        readinessProbe:
          tcpSocket: {port: 9443}
          periodSeconds: 1
        volumeMounts:
        - {name: certificate, mountPath: /certificate}
      volumes:
      - name: certificate
        secret: {secretName: webhook-certificate}
