# Keeps the usage record in a file on a volume. Turn it on in ../kustomization.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [volume.yaml]
patches:
  - target: {kind: Deployment, name: clustermeter-kube}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: -usage=/var/lib/clustermeter/usage.db}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts, value: [{name: usage, mountPath: /var/lib/clustermeter}]}
      - {op: add, path: /spec/template/spec/volumes, value: [{name: usage, persistentVolumeClaim: {claimName: clustermeter-usage}}]}
      - {op: add, path: /spec/template/spec/securityContext/fsGroup, value: 65532}
