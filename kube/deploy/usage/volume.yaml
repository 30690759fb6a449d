apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: clustermeter-usage
  namespace: clustermeter
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi} # over 30 million pods
