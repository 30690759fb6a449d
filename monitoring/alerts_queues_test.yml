# Cases of the alerts on quotas, admission, stalls and preemption, for "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterQueueStarving gives each scheduler's command, with the name as one word
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="ml"}', values: 1900x10}
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="ml",scheduler="kueue"}', values: 1900x10}
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="ml",scheduler="yarn",subcluster="east"}', values: 1900x10}
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="_OTHER"}', values: 1900x10}
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="a b; $(id) ''c''"}', values: 1900x10}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: prod, queue: ml, severity: warning}
            exp_annotations:
              summary: "A job in the queue ml has waited for over half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue ml"
          - exp_labels: {job: prod, queue: ml, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "A job in the queue ml has waited for over half an hour."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"
          - exp_labels: {job: prod, queue: ml, scheduler: yarn, subcluster: east, severity: warning}
            exp_annotations:
              summary: "A job in the queue ml has waited for over half an hour."
              description: "To name the applications that have waited longest, run this with the URL of the ResourceManager: clustermeter yarn -queues URL"
          - exp_labels: {job: prod, queue: _OTHER, severity: warning}
            exp_annotations:
              summary: "A job in the queue _OTHER has waited for over half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube"
          - exp_labels: {job: prod, queue: "a b; $(id) 'c'", severity: warning}
            exp_annotations:
              summary: "A job in the queue a b; $(id) 'c' has waited for over half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue 'a b; $(id) '\\''c'\\'''"

  - name: ClusterResourceQuotaNearlyFull fires whether or not pods wait, and ClusterQueueAtLimit does not
    input_series:
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="full",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="full",resource="nvidia.com/gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="full",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="full",state="gated"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="pending",resource="nvidia.com/gpu"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="pending",resource="nvidia.com/gpu"}', values: 6x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="pending",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="pending",state="gated"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="lowered",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="lowered",resource="nvidia.com/gpu"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="lowered",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="lowered",state="gated"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts: []
      - alertname: ClusterResourceQuotaNearlyFull
        eval_time: 14m
        exp_alerts: []
      - alertname: ClusterResourceQuotaNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: full, resource: nvidia.com/gpu, severity: info}
            exp_annotations:
              summary: "The pods of full take 90% or more of its ResourceQuota of nvidia.com/gpu."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue full"
          - exp_labels: {job: prod, queue: pending, resource: nvidia.com/gpu, severity: info}
            exp_annotations:
              summary: "The pods of pending take 90% or more of its ResourceQuota of nvidia.com/gpu."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue pending"
          - exp_labels: {job: prod, queue: lowered, resource: nvidia.com/gpu, severity: info}
            exp_annotations:
              summary: "The pods of lowered take 90% or more of its ResourceQuota of nvidia.com/gpu."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue lowered"
  - name: ClusterResourceQuotaNearlyFull is quiet below a ResourceQuota, for an unused one of 0, and for a full ClusterQueue of the same name
    input_series:
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="ml",state="gated"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="no-gpus",resource="nvidia.com/gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="no-gpus",resource="nvidia.com/gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="no-gpus",resource="nvidia.com/gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="no-gpus",state="gated"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_allocated{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_limit{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts: []
      - alertname: ClusterResourceQuotaNearlyFull
        eval_time: 16m
        exp_alerts: []
  - name: ClusterQueueAtLimit names no queue in the command for a cohort
    input_series:
      - {series: 'cluster_scheduler_parent_cpu_allocated{job="prod",queue="cohort/labs",scheduler="kueue"}', values: 8x20}
      - {series: 'cluster_scheduler_parent_cpu_pending{job="prod",queue="cohort/labs",scheduler="kueue"}', values: 1x20}
      - {series: 'cluster_scheduler_parent_cpu_limit{job="prod",queue="cohort/labs",scheduler="kueue"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterQueueAtLimit
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: cohort/labs, resource: cpu, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "The queue cohort/labs holds 90% or more of its limit of cpu, and what waits does not fit in the rest."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue"

  - name: ClusterJobInadmissible fires
    input_series:
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="exceeds_quota",scheduler="kueue"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="flavor_mismatch",scheduler="kueue"}', values: 2x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="queue_inactive",scheduler="kueue"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",reason="queue_missing",scheduler="kueue"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterJobInadmissible
        eval_time: 14m
        exp_alerts: []
      - alertname: ClusterJobInadmissible
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: ml, reason: exceeds_quota, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "Kueue cannot admit a workload of the queue ml until it or the queues are changed (exceeds_quota)."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"
          - exp_labels: {job: prod, queue: ml, reason: flavor_mismatch, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "Kueue cannot admit a workload of the queue ml until it or the queues are changed (flavor_mismatch)."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"
          - exp_labels: {job: prod, queue: ml, reason: queue_inactive, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "Kueue cannot admit a workload of the queue ml until it or the queues are changed (queue_inactive)."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"
          - exp_labels: {job: prod, reason: queue_missing, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "Kueue cannot admit a workload until it or the queues are changed (queue_missing)."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue"
  - name: ClusterJobInadmissible is quiet for waits that end by themselves, for one that was mended, and for another host's word
    input_series:
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="quota_in_use",scheduler="kueue"}', values: 9x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="preempting",scheduler="kueue"}', values: 9x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="queue_stopped",scheduler="kueue"}', values: 9x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="exceeds_quota",scheduler="kueue"}', values: 1x10 0x10}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="exceeds_quota"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterJobInadmissible
        eval_time: 16m
        exp_alerts: []
  - name: ClusterJobInadmissible fires for a pod and a workload that are too large, but not while a larger node is added
    input_series:
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="too_large"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="ml",reason="too_large",scheduler="kueue"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="scaled",reason="too_large"}', values: 1x10 0x10}
    alert_rule_test:
      - alertname: ClusterJobInadmissible
        eval_time: 14m
        exp_alerts: []
      - alertname: ClusterJobInadmissible
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, queue: ml, reason: too_large, severity: warning}
            exp_annotations:
              summary: "No node is large enough for a job of the queue ml."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue ml"
          - exp_labels: {job: prod, queue: ml, reason: too_large, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "No node is large enough for a job of the queue ml."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"

  - name: ClusterGPUsStalled fires, also for a crash loop that runs for moments and for a stall whose reason changes
    input_series:
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="pull",reason="image_pull",resource="nvidia.com/gpu"}', values: 8x35 0x20}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="loop",reason="crash_loop",resource="gpu.nvidia.com"}', values: 1x8 0 1x8 0 1x8 0 1x5 0x20}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="both",reason="slow_start",resource="nvidia.com/gpu"}', values: 8x15 0x40}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="both",reason="image_pull",resource="nvidia.com/gpu"}', values: _x16 8x19 0x20}
    alert_rule_test:
      - alertname: ClusterGPUsStalled
        eval_time: 20m
        exp_alerts: []
      - alertname: ClusterGPUsStalled
        eval_time: 32m
        exp_alerts:
          - exp_labels: {job: prod, queue: pull, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue pull have held nvidia.com/gpu without progress for most of half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue pull"
          - exp_labels: {job: prod, queue: loop, resource: gpu.nvidia.com, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue loop have held gpu.nvidia.com without progress for most of half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue loop"
          - exp_labels: {job: prod, queue: both, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue both have held nvidia.com/gpu without progress for most of half an hour."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue both"
      - alertname: ClusterGPUsStalled
        eval_time: 45m
        exp_alerts: []
  - name: ClusterGPUsStalled is quiet for a slow start, for idle jobs, and for what is no GPU
    input_series:
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="ml",reason="slow_start",resource="nvidia.com/gpu"}', values: 8x15 0x25}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="db",reason="crash_loop",resource="hugepages-2Mi"}', values: 4096x40}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="notebooks",reason="idle",resource="nvidia.com/gpu"}', values: 8x40}
      - {series: 'cluster_scheduler_cpu_stalled{job="prod",queue="db",reason="crash_loop"}', values: 4x40}
    alert_rule_test:
      - alertname: ClusterGPUsStalled
        eval_time: 32m
        exp_alerts: []

  - name: ClusterGPUsIdle fires once for an idle workload and its pods, while a workload without pods waits
    input_series:
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="notebooks",reason="idle",resource="nvidia.com/gpu"}', values: 8x15}
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="cq",reason="idle",resource="nvidia.com/gpu",scheduler="kueue"}', values: 8x15}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="cq-2",resource="nvidia.com/gpu",scheduler="kueue"}', values: 4x15}
    alert_rule_test:
      - alertname: ClusterGPUsIdle
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, queue: notebooks, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: "Jobs of the queue notebooks hold 8 nvidia.com/gpu and do no work, while jobs wait for that resource."
              description: "To name the idle jobs and their owners, open the exporter's page, or run its command once with -prometheus."
  - name: ClusterGPUsIdle is quiet while nothing in that cluster waits for the resource, and for another stall
    input_series:
      - {series: 'cluster_scheduler_resource_stalled{job="prod",queue="notebooks",reason="idle",resource="nvidia.com/gpu"}', values: 8x15}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 0x15}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="ml",resource="amd.com/gpu"}', values: 4x15}
      - {series: 'cluster_scheduler_resource_stalled{job="test",queue="ml",reason="crash_loop",resource="nvidia.com/gpu"}', values: 8x15}
      - {series: 'cluster_scheduler_resource_pending{job="test",queue="ml",resource="nvidia.com/gpu"}', values: 4x15}
    alert_rule_test:
      - alertname: ClusterGPUsIdle
        eval_time: 12m
        exp_alerts: []

  - name: ClusterWorkLostToPreemption fires for pods, for the first preemptions in Kueue, and for a host that requeues
    input_series:
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="preempted",resource="nvidia.com/gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="pending",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="ml",state="pending",scheduler="kueue"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="preempted",scheduler="kueue"}', values: _x101 2x39}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="pods_ready_timeout",scheduler="kueue"}', values: 0+1x140}
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",queue="ml",scheduler="kueue"}', values: 0+1x100 103+1x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="batch",resource="nvidia.com/gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="batch",state="queued",resource="nvidia.com/gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="batch",state="queued"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="batch",reason="preempted"}', values: 7x100 10x39}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="batch",reason="node_lost"}', values: 0x100 1x39}
      - {series: 'cluster_scheduler_cpu_consumed_total{job="prod",queue="etl"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_cpu_consumed_total{job="prod",queue="etl",state="preempted"}', values: 0x100 30000x39}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 110m
        exp_alerts: []
      - alertname: ClusterWorkLostToPreemption
        eval_time: 120m
        exp_alerts:
          - exp_labels: {job: prod, queue: ml, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: "In 6 hours, runs of the queue ml worth over a quarter of its nvidia.com/gpu time were cut short, most of them by preemption."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue ml"
          - exp_labels: {job: prod, queue: ml, resource: nvidia.com/gpu, scheduler: kueue, severity: warning}
            exp_annotations:
              summary: "In 6 hours, runs of the queue ml worth over a quarter of its nvidia.com/gpu time were cut short, most of them by preemption."
              description: "To name the workloads that wait, run: clustermeter-kube -kueue -queue ml"
          - exp_labels: {job: prod, queue: batch, resource: nvidia.com/gpu, severity: warning}
            exp_annotations:
              summary: "In 6 hours, runs of the queue batch worth over a quarter of its nvidia.com/gpu time were cut short, most of them by preemption."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue batch"
          - exp_labels: {job: prod, queue: etl, resource: cpu, severity: warning}
            exp_annotations:
              summary: "In 6 hours, runs of the queue etl worth over a quarter of its cpu time were cut short, most of them by preemption."
              description: "On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter: clustermeter-kube -queue etl"
  - name: ClusterWorkLostToPreemption is quiet for a small share beside runs that go on, and for a small amount
    input_series:
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="busy",resource="nvidia.com/gpu"}', values: 0+4800x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="busy",state="preempted",resource="nvidia.com/gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="tiny",resource="nvidia.com/gpu"}', values: 0+60x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="tiny",state="preempted",resource="nvidia.com/gpu"}', values: 0x100 3000x39}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 120m
        exp_alerts: []
  - name: ClusterWorkLostToPreemption is quiet for work that ended otherwise
    input_series:
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="done",resource="nvidia.com/gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="done",state="succeeded",resource="nvidia.com/gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="done",reason="preempted"}', values: 0x100 1x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="broken",resource="nvidia.com/gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="broken",state="queued",resource="nvidia.com/gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="broken",state="queued"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="broken",reason="node_lost"}', values: 0x100 5x39}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="broken",reason="preempted"}', values: 0x100 1x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="backoff",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="ml",state="backoff",scheduler="kueue"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="preempted",scheduler="kueue"}', values: 0x100 1x39}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 120m
        exp_alerts: []
  - name: ClusterWorkLostToPreemption is quiet for old preemptions whose series was lost for a while
    input_series:
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="queued",resource="gpu"}', values: 0x100 30000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="ml",state="queued"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="preempted"}', values: _x10 500x130}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="node_lost"}', values: 0x100 5x39}
      - {series: 'cluster_scheduler_job_requeued_total{job="prod",queue="ml"}', values: 500x100 505x39}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 120m
        exp_alerts: []
  - name: ClusterWorkLostToPreemption does not add pods to Kueue's workloads
    input_series:
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="nvidia.com/gpu"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="preempted",resource="nvidia.com/gpu"}', values: 0x100 10000x39}
      - {series: 'cluster_scheduler_resource_consumed_total{job="prod",queue="ml",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0+480x140}
      - {series: 'cluster_scheduler_run_resource_consumed_total{job="prod",queue="ml",state="pending",resource="nvidia.com/gpu",scheduler="kueue"}', values: 0x100 10000x39}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="ml",state="pending",scheduler="kueue"}', values: 1x140}
      - {series: 'cluster_scheduler_job_requeues_total{job="prod",queue="ml",reason="preempted",scheduler="kueue"}', values: 0x100 1x39}
    alert_rule_test:
      - alertname: ClusterWorkLostToPreemption
        eval_time: 120m
        exp_alerts: []
