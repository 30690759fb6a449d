# Cases of the scheduler's alerts, for "promtool test rules".
# A series that just ends is one pushed to Prometheus; "stale" ends a scraped one.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterQueueStarving fires
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="batch"}', values: 1800+60x20}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: prod, queue: batch, severity: warning}
            exp_annotations:
              summary: "A job in the queue batch has waited for over half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue batch"
  - name: ClusterQueueStarving is quiet
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="batch"}', values: 0+60x20}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 10m
        exp_alerts: []

  - name: ClusterQueueAtLimit fires
    input_series:
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="a"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="a"}', values: 4x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="a"}', values: 10x20}
      - {series: 'cluster_scheduler_memory_allocated_bytes{job="prod",queue="a"}', values: 95x20}
      - {series: 'cluster_scheduler_memory_pending_bytes{job="prod",queue="a"}', values: 10x20}
      - {series: 'cluster_scheduler_memory_limit_bytes{job="prod",queue="a"}', values: 100x20}
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="b",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="b",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="b",resource="gpu"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 14m
        exp_alerts: []
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: a, resource: cpu, severity: warning}
            exp_annotations:
              summary: "The queue a holds 90% or more of its limit of cpu, and what waits does not fit in the rest."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue a"
          - exp_labels: {job: prod, queue: a, resource: memory, severity: warning}
            exp_annotations:
              summary: "The queue a holds 90% or more of its limit of memory, and what waits does not fit in the rest."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue a"
          - exp_labels: {job: prod, queue: b, resource: gpu, severity: warning}
            exp_annotations:
              summary: "The queue b holds 90% or more of its limit of gpu, and what waits does not fit in the rest."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue b"
  - name: ClusterQueueAtLimit fires for a parent whose children are within their own limits
    input_series:
      - {series: 'cluster_scheduler_parent_cpu_allocated{job="prod",queue="root"}', values: 10x20}
      - {series: 'cluster_scheduler_parent_cpu_pending{job="prod",queue="root"}', values: 2x20}
      - {series: 'cluster_scheduler_parent_cpu_limit{job="prod",queue="root"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="root"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="root"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="root.a"}', values: 6x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="root.a"}', values: 2x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="root.a"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="root.b"}', values: 4x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="root.b"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="root.b"}', values: 10x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: root, resource: cpu, severity: warning}
            exp_annotations:
              summary: "The queue root holds 90% or more of its limit of cpu, and what waits does not fit in the rest."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue root"
  - name: ClusterQueueAtLimit fires for one partition of two
    input_series:
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="a",partition="blue"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="a",partition="blue"}', values: 4x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="a",partition="blue"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="a",partition="green"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="a",partition="green"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="a",partition="green"}', values: 90x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: a, resource: cpu, partition: blue, severity: warning}
            exp_annotations:
              summary: "The queue a holds 90% or more of its limit of cpu, and what waits does not fit in the rest."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue a"
  - name: ClusterQueueAtLimit is quiet
    input_series:
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="nothing-waits"}', values: 12x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="nothing-waits"}', values: 0x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="nothing-waits"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="far-below"}', values: 2x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="far-below"}', values: 50x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="far-below"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="still-fits"}', values: 95x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="still-fits"}', values: 5x20}
      - {series: 'cluster_scheduler_cpu_limit{job="prod",queue="still-fits"}', values: 100x20}
      - {series: 'cluster_scheduler_cpu_allocated{job="prod",queue="no-limit"}', values: 10x20}
      - {series: 'cluster_scheduler_cpu_pending{job="prod",queue="no-limit"}', values: 4x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts: []

  - name: ClusterPoolFragmented fires
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 11x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 88x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="small",reason="insufficient_resources"}', values: 50x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="small",resource="gpu"}', values: 50x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 14m
        exp_alerts: []
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, pool: a100, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of the pool a100 has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented is quiet when the waiting jobs are small, or none waits
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="small",reason="insufficient_resources"}', values: 20x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="small",resource="gpu"}', values: 20x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="idle",reason="insufficient_resources"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="idle",resource="gpu"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet for pools that are full
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="small",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="small",resource="gpu"}', values: 6x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="small",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="large",resource="gpu",schedulable="true"}', values: 2000x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="large",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="large",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 11x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 88x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet when the jobs wait in another partition
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",partition="blue",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu",partition="blue"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu",partition="blue"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources",partition="green"}', values: 11x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu",partition="green"}', values: 88x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet for a parent with one job of its own
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="root",reason="insufficient_resources"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="root",resource="gpu"}', values: 1x20}
      - {series: 'cluster_scheduler_parent_resource_pending{job="prod",queue="root",resource="gpu"}', values: 21x20}
      - {series: 'cluster_scheduler_parent_cpu_pending{job="prod",queue="root"}', values: 0x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="root.small",reason="insufficient_resources"}', values: 20x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="root.small",resource="gpu"}', values: 20x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []

  - name: ClusterRequeueStorm fires
    input_series:
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",instance="a",queue="batch"}', values: 0+3x20}
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",instance="a",queue="calm"}', values: 500+1x20}
    alert_rule_test:
      - alertname: ClusterRequeueStorm
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, queue: batch, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue batch keep being put back to wait."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue batch"
  - name: ClusterRequeueStorm fires for a queue's first requeues, and resolves
    input_series:
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",instance="a",queue="batch"}', values: 0x14 500x15}
    alert_rule_test:
      - alertname: ClusterRequeueStorm
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: prod, queue: batch, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue batch keep being put back to wait."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue batch"
      - alertname: ClusterRequeueStorm
        eval_time: 26m
        exp_alerts: []
  - name: ClusterRequeueStorm is quiet for old counts after lost requests
    input_series:
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="a"}', values: 0x30}
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",instance="a",queue="batch"}', values: _x15 500x15}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",instance="a",queue="batch",reason="preempted"}', values: _x15 500x15}
    alert_rule_test:
      - alertname: ClusterRequeueStorm
        eval_time: 16m
        exp_alerts: []
