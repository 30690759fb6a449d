apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: clustermeter-kube, namespace: clustermeter}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: clustermeter-kube}
  podMetricsEndpoints:
    - {port: metrics, interval: 30s}
