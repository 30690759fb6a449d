# Cases of the alert on Kueue's flavors, for "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterFlavorOvercommitted fires for too few GPUs, for those that other pods take, and for work on a flavor without nodes
    input_series:
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 32x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_usable{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 24x35}
      - {series: 'cluster_kueue_flavor_resource_unusable{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 8x35}
      - {series: 'cluster_kueue_flavor_resource_outside{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="h100",resource="gpu"}', values: 16x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="h100",resource="gpu"}', values: 8x35}
      - {series: 'cluster_kueue_flavor_resource_usable{job="prod",instance="a",scheduler="kueue",pool="h100",resource="gpu"}', values: 16x35}
      - {series: 'cluster_kueue_flavor_resource_unusable{job="prod",instance="a",scheduler="kueue",pool="h100",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_outside{job="prod",instance="a",scheduler="kueue",pool="h100",resource="gpu"}', values: 2x35}
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 4x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 1x35}
      - {series: 'cluster_kueue_flavor_resource_usable{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_unusable{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_outside{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
    alert_rule_test:
      - alertname: ClusterFlavorOvercommitted
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: prod, scheduler: kueue, pool: a100, resource: gpu, severity: info}
            exp_annotations:
              summary: The quotas of the flavor a100 promise 8 more gpu than its nodes can offer to Kueue.
              description: &see "To see the flavor beside its nodes, run: clustermeter-kube -kueue"
          - exp_labels: {job: prod, scheduler: kueue, pool: h100, resource: gpu, severity: info}
            exp_annotations: {summary: The quotas of the flavor h100 promise 2 more gpu than its nodes can offer to Kueue., description: *see}
          - exp_labels: {job: prod, scheduler: kueue, pool: t4, resource: gpu, severity: info}
            exp_annotations: {summary: The quotas of the flavor t4 promise 4 more gpu than its nodes can offer to Kueue., description: *see}
  - name: ClusterFlavorOvercommitted is quiet for a reboot, for an idle flavor that is scaled to zero, and where the nodes are unknown
    input_series:
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 30x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 30x35}
      - {series: 'cluster_kueue_flavor_resource_usable{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 32x15 24x19}
      - {series: 'cluster_kueue_flavor_resource_unusable{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 0x15 8x19}
      - {series: 'cluster_kueue_flavor_resource_outside{job="prod",instance="a",scheduler="kueue",pool="a100",resource="gpu"}', values: 2x35}
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 4x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_usable{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_unusable{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_outside{job="prod",instance="a",scheduler="kueue",pool="t4",resource="gpu"}', values: 0x35}
      - {series: 'cluster_kueue_flavor_resource_quota{job="prod",instance="a",scheduler="kueue",pool="t4",resource="credits"}', values: 100x35}
      - {series: 'cluster_kueue_flavor_resource_reserved{job="prod",instance="a",scheduler="kueue",pool="t4",resource="credits"}', values: 50x35}
    alert_rule_test:
      - alertname: ClusterFlavorOvercommitted
        eval_time: 31m
        exp_alerts: []
