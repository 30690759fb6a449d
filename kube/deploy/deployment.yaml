apiVersion: apps/v1
kind: Deployment
metadata:
  name: clustermeter-kube
  namespace: clustermeter
  labels: {app.kubernetes.io/name: clustermeter-kube}
spec:
  replicas: 1 # a second one would count everything again
  strategy: {type: Recreate}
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
      tolerations: # leave a dead node after 10 seconds, where the default is 5 minutes
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      containers:
        - name: clustermeter-kube
          image: clustermeter-kube
          args: # add -kueue where Kueue is installed, and -user-label for who holds what
            - -watch=30s
            - -listen=:9464
            - -accounts
            - -web=localhost:8080 # for kubectl port-forward; it names users' jobs, so no other pod can reach it
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe: # neither probe depends on the API server, so its outage restarts nothing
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
