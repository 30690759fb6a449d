# Cases of Slurm, for "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterQueueStarving fires after a day, and not after some hours
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",scheduler="slurm",queue="gpu"}', values: 86400+60x9}
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",scheduler="slurm",queue="long"}', values: 80000+60x9}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: prod, scheduler: slurm, queue: gpu, severity: warning}
            exp_annotations:
              summary: "A job in the queue gpu has waited for over a day."
              description: &jobs "To name the jobs that wait or are stalled, run this where Slurm's commands work: clustermeter slurm -queue gpu"
  - name: ClusterQueueAtLimit is quiet for a full partition
    input_series:
      - {series: 'cluster_scheduler_resource_allocated{job="prod",scheduler="slurm",queue="gpu",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",scheduler="slurm",queue="gpu",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",scheduler="slurm",queue="gpu",resource="gpu"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts: []
  - name: ClusterJobInadmissible fires for a job that its partition does not allow
    input_series:
      - {series: 'cluster_scheduler_job_waiting{job="prod",scheduler="slurm",queue="gpu",reason="partition_limit"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",scheduler="slurm",queue="gpu",reason="account_limit"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterJobInadmissible
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, scheduler: slurm, queue: gpu, reason: partition_limit, severity: warning}
            exp_annotations:
              summary: "Slurm cannot start a job of the partition gpu until it or the partition is changed (partition_limit)."
              description: *jobs
  - name: ClusterPoolFragmented is quiet for a job that may span nodes
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",scheduler="slurm",pool="a100",resource="gpu",schedulable="true"}', values: 64x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",scheduler="slurm",pool="a100",resource="gpu"}', values: 24x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",scheduler="slurm",pool="a100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",scheduler="slurm",queue="gpu",reason="insufficient_resources"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",scheduler="slurm",queue="gpu",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",scheduler="slurm",queue="gpu",resource="gpu",pool="a100"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterWorkLostToPreemption counts the runs that were requeued
    input_series:
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",scheduler="slurm",queue="gpu",resource="gpu",state="requeued"}', values: 0+600x60}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",scheduler="slurm",queue="gpu",resource="gpu"}', values: 0+1200x60}
      - {series: 'cluster_scheduler_job_active{job="prod",scheduler="slurm",queue="gpu",state="requeued"}', values: 0x60}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",scheduler="slurm",queue="gpu",reason="preempted"}', values: 0+1x60}
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",scheduler="slurm",queue="gpu"}', values: 0+1x60}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 60m
        exp_alerts:
          - exp_labels: {job: prod, scheduler: slurm, queue: gpu, resource: gpu, severity: warning}
            exp_annotations:
              summary: "In 6 hours, runs of the queue gpu worth over a quarter of its gpu time were cut short, most of them by preemption."
              description: *jobs
  - name: ClusterSourceDown names the part
    input_series:
      - {series: 'cluster_source_up{job="prod",source="slurm",part="accounting"}', values: 0x9}
      - {series: 'cluster_source_up{job="prod",source="slurm",part="jobs"}', values: 1x9}
    alert_rule_test:
      - alertname: ClusterSourceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, source: slurm, part: accounting, severity: critical}
            exp_annotations:
              summary: "prod cannot read the accounting of slurm, so the metrics that come from there are out of date or missing."
  - name: ClusterWatchGone fires when the command has ended
    input_series:
      - {series: 'cluster_source_up{job="prod",instance="a",source="slurm",part="jobs"}', values: 1 1 stale}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations:
              summary: "No process of prod reports that it watches its cluster any more."
