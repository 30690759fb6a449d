apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, role.yaml, account.yaml, deployment.yaml]
# components: [usage] # keeps a usage record on a volume; see docs/usage.md
images:
  - name: clustermeter-kube
    newName: clustermeter-kube # where you have pushed the image of the Dockerfile
    newTag: latest
