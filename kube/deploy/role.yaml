# All that clustermeter-kube needs to read. Bind it to the account that runs the command:
#   kubectl create clusterrolebinding clustermeter-kube --clusterrole clustermeter-kube --serviceaccount NAMESPACE:NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: clustermeter-kube
rules:
  - apiGroups: [""]
    resources: [pods, nodes, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, deviceclasses, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors]
    verbs: [list, watch]
