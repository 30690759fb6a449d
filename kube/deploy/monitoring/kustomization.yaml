# These need the Prometheus Operator. Add the labels by which your Prometheus selects them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [podmonitor.yaml, rules.yaml]
