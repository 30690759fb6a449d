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
---
# For -leader-elect. The right to create cannot be limited to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: clustermeter-kube, namespace: clustermeter}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [clustermeter-kube], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: clustermeter-kube, namespace: clustermeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: clustermeter-kube}
subjects:
  - {kind: ServiceAccount, name: clustermeter-kube, namespace: clustermeter}
