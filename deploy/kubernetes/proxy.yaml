# nginx, and the Service that games call. Put your ingress, with TLS, in front of it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: casemate-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: casemate-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: casemate-proxy}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nginx
          image: nginx:1.28
          ports: [{name: grpc, containerPort: 50051}, {name: http, containerPort: 8050}]
          readinessProbe:
            tcpSocket: {port: grpc}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/nginx/nginx.conf, subPath: nginx.conf, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: configuration
          configMap: {name: casemate-nginx}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: casemate
spec:
  selector: {app.kubernetes.io/name: casemate-proxy}
  ports:
    - {name: grpc, port: 50051, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8050}
