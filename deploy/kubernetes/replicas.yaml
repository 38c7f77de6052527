# The replicas keep nothing on disk. They are a StatefulSet for the names, which nginx.conf lists.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: casemate
spec:
  replicas: 3
  serviceName: casemate-replicas
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: casemate}
  template:
    metadata:
      labels: {app.kubernetes.io/name: casemate}
    spec:
      # Otherwise the Service named casemate would set CASEMATE_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: casemate}
      containers:
        - name: casemate
          image: casemate
          # To serve your own files, mount a ConfigMap and name them here.
          args: [serve, --tokens, /run/tokens]
          env:
            - name: CASEMATE_STORE
              valueFrom:
                secretKeyRef: {name: casemate-store, key: url}
          ports: [{name: grpc, containerPort: 50051}, {name: http, containerPort: 8050}]
          # The first start on a node compiles the kernels.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tokens, mountPath: /run/tokens, readOnly: true}
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - name: tokens
          secret: {secretName: casemate-tokens, defaultMode: 288} # 0440
        - name: scratch
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: casemate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: casemate}
---
apiVersion: v1
kind: Service
metadata:
  name: casemate-replicas
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: casemate}
  ports: [{name: grpc, port: 50051}, {name: http, port: 8050}]
# One Service for each replica gives it an address that outlives its pod, since nginx looks it up once.
---
apiVersion: v1
kind: Service
metadata:
  name: casemate-0
spec:
  selector: {statefulset.kubernetes.io/pod-name: casemate-0}
  ports: [{name: grpc, port: 50051}, {name: http, port: 8050}]
---
apiVersion: v1
kind: Service
metadata:
  name: casemate-1
spec:
  selector: {statefulset.kubernetes.io/pod-name: casemate-1}
  ports: [{name: grpc, port: 50051}, {name: http, port: 8050}]
---
apiVersion: v1
kind: Service
metadata:
  name: casemate-2
spec:
  selector: {statefulset.kubernetes.io/pod-name: casemate-2}
  ports: [{name: grpc, port: 50051}, {name: http, port: 8050}]
