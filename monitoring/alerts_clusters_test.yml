# Cases of clusters that share a job, for "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterWatchGone fires for one of two namespaces
    input_series:
      - {series: 'cluster_kube_watch_up{job="prod",instance="a",resource="pods",namespace="blue"}', values: 1 1 stale}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="a",namespace="blue"}', values: 0 0 stale}
      - {series: 'cluster_kube_watch_up{job="prod",instance="b",resource="pods",namespace="green"}', values: 1x9}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="b",namespace="green"}', values: 0x9}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, namespace: blue, severity: critical}
            exp_annotations: {summary: "No process of prod reports that it watches its cluster any more."}
  - name: ClusterWatchGone fires for one of two clusters behind a Collector
    input_series:
      - {series: 'cluster_router_up{job="otel",instance="collector",exported_job="east",exported_instance="a"}', values: 1 1 stale}
      - {series: 'cluster_instrumentation_ignored_total{job="otel",instance="collector",exported_job="east",exported_instance="another-program"}', values: 0x9}
      - {series: 'cluster_router_up{job="otel",instance="collector",exported_job="west",exported_instance="b"}', values: 1x9}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: otel, exported_job: east, severity: critical}
            exp_annotations: {summary: "No process of east reports that it watches its cluster any more."}

  - name: ClusterNoLeader fires for one of two namespaces
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a",namespace="blue"}', values: 1 1 stale}
      - {series: 'cluster_master_elected{job="prod",instance="b",namespace="green"}', values: 1x9}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, namespace: blue, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
  - name: ClusterNoLeader fires for one of two clusters behind a Collector
    input_series:
      - {series: 'cluster_master_elected{job="otel",instance="collector",exported_job="east",exported_instance="a"}', values: 1 1 stale}
      - {series: 'cluster_master_elected{job="otel",instance="collector",exported_job="west",exported_instance="b"}', values: 1x9}
      - {series: 'cluster_master_elected{job="otel",instance="collector",exported_job="west",exported_instance="c"}', values: 0x9}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: otel, exported_job: east, severity: critical}
            exp_annotations: {summary: "No master of east reports that it is elected."}
