apiVersion: apps/v1
kind: Deployment
metadata:
  name: clustermeter-kube
  namespace: clustermeter
  labels: {app.kubernetes.io/name: clustermeter-kube}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: clustermeter-kube}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clustermeter-kube}
    spec:
      serviceAccountName: clustermeter-kube
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: clustermeter-kube}
      containers:
        - name: clustermeter-kube
          image: clustermeter-kube
          args: # add -kueue where Kueue is installed, and -accounts or -user-label for who holds what
            - -watch=30s
            - -listen=:9464
            - -leader-elect
            - -retention=70m # keeps the GPU-hours of users with short jobs true; see docs/dashboards.md
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: # enough for Kubernetes' largest clusters; see docs/performance.md
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
