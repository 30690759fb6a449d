apiVersion: v1
kind: ServiceAccount
metadata: {name: clustermeter-kube, namespace: clustermeter}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: clustermeter-kube}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clustermeter-kube}
subjects:
  - {kind: ServiceAccount, name: clustermeter-kube, namespace: clustermeter}
