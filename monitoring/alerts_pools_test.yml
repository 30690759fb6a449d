# Cases of the alerts on which pool is fragmented, and on devices, for "promtool test rules".
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterPoolFragmented names only the pool that accounts wait for
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",pool="h100",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",pool="a100",resource="gpu"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, pool: h100, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of the pool h100 has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented is quiet when accounts wait for a full pool, and ask little of the fragmented one
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room"}', values: 11x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 81x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",pool="h100",resource="gpu"}', values: 80x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",pool="a100",resource="gpu"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet when jobs without a pool may be waiting for a full one
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",resource="gpu"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented fires for jobs without a pool when the other pool is too small for them
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="general",resource="gpu",schedulable="true"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="general",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="general",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",resource="gpu"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, pool: a100, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of the pool a100 has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented names no pool when jobs without one may be waiting for either
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of its pool has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented is quiet for another partition when applications wait for YARN's default one
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",resource="gpu",scheduler="yarn",subcluster="east",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",resource="gpu",scheduler="yarn",subcluster="east"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",resource="gpu",scheduler="yarn",subcluster="east"}', values: 8x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room",scheduler="yarn",subcluster="east"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu",scheduler="yarn",subcluster="east"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",resource="gpu",scheduler="yarn",subcluster="east"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented fires for YARN's default partition
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu",scheduler="yarn",subcluster="east"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",resource="gpu",scheduler="yarn",subcluster="east",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",resource="gpu",scheduler="yarn",subcluster="east"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",resource="gpu",scheduler="yarn",subcluster="east"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room",scheduler="yarn",subcluster="east"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu",scheduler="yarn",subcluster="east"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",resource="gpu",scheduler="yarn",subcluster="east"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, resource: gpu, scheduler: yarn, subcluster: east, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of its pool has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented is quiet for Kueue's workloads, which have no nodes
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 200x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 45x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 3x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="no_room",scheduler="kueue"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu",scheduler="kueue"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",user="u",pool="a100",resource="gpu",scheduler="kueue"}', values: 16x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet for another pool when a pod selects h100 and waits for memory
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="l4",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="l4",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="l4",resource="gpu"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 4x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="h100",resource="gpu"}', values: 4x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet for that pod without accounts too
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="l4",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="l4",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="l4",resource="gpu"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 4x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented fires for a pod of 8 whose pool has 6 and 4 free, while another pod waits for a full pool
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 10x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 6x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="a100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="a100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 9x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="h100",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="a100",resource="gpu"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, pool: h100, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of the pool h100 has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented does not take the large jobs of one pool for those of another
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 64x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="l4",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="l4",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="l4",resource="gpu"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 72x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="h100",resource="gpu"}', values: 64x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="l4",resource="gpu"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented adds up projects
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 16x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 10x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 6x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources"}', values: 2x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="h100",resource="gpu",project="a"}', values: 8x20}
      - {series: 'cluster_scheduler_account_resource_pending{job="prod",queue="train",pool="h100",resource="gpu",project="b"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, pool: h100, resource: gpu, severity: warning}
            exp_annotations: {summary: "A job waits for more gpu than any node of the pool h100 has free, although a tenth of the pool is free."}
  - name: ClusterPoolFragmented is quiet for jobs that room would not help
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="h100",resource="gpu",schedulable="true"}', values: 64x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",pool="h100",resource="gpu"}', values: 40x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",pool="h100",resource="gpu"}', values: 6x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="large",reason="too_large"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="large",resource="gpu"}', values: 16x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="large",reason="insufficient_resources"}', values: 1x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="tainted",reason="taint"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="tainted",resource="gpu"}', values: 8x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="limited",reason="insufficient_quota"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="limited",resource="gpu"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []
  - name: ClusterPoolFragmented is quiet for a running application that asks for many containers
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",resource="gpu",scheduler="yarn",schedulable="true"}', values: 64x20}
      - {series: 'cluster_scheduler_resource_free{job="prod",resource="gpu",scheduler="yarn"}', values: 40x20}
      - {series: 'cluster_scheduler_resource_largest_free{job="prod",resource="gpu",scheduler="yarn"}', values: 6x20}
      - {series: 'cluster_scheduler_job_waiting{job="prod",queue="train",reason="insufficient_resources",scheduler="yarn"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_pending{job="prod",queue="train",resource="gpu",scheduler="yarn"}', values: 16x20}
      - {series: 'cluster_scheduler_job_active{job="prod",queue="train",state="pending",scheduler="yarn"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterPoolFragmented
        eval_time: 16m
        exp_alerts: []

  - name: ClusterDevicesUnavailable fires for a broken device, also beside a cordoned node
    input_series:
      - {series: 'cluster_scheduler_resource_unavailable{job="prod",pool="a100",resource="nvidia.com/gpu"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="a100",resource="nvidia.com/gpu",schedulable="false"}', values: 2x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="a100",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_unavailable{job="prod",resource="example.com/fpga"}', values: 8x20}
    alert_rule_test:
      - alertname: ClusterDevicesUnavailable
        eval_time: 9m
        exp_alerts: []
      - alertname: ClusterDevicesUnavailable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: prod, pool: a100, resource: nvidia.com/gpu, severity: warning}
            exp_annotations: {summary: "1 nvidia.com/gpu of the pool a100 cannot be used, on nodes that take jobs."}
          - exp_labels: {job: prod, resource: example.com/fpga, severity: warning}
            exp_annotations: {summary: "8 example.com/fpga cannot be used, on nodes that take jobs."}
  - name: ClusterDevicesUnavailable is quiet for a large cordoned node among small ones, for a short fault, and for what is no device
    input_series:
      - {series: 'cluster_scheduler_resource_unavailable{job="prod",pool="mixed",resource="gpu"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="mixed",resource="gpu",schedulable="true"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="mixed",resource="gpu",schedulable="false"}', values: 8x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="mixed",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="mixed",resource="gpu",used="0_10"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_unavailable{job="prod",pool="short",resource="gpu"}', values: 1x5 0x15}
      - {series: 'cluster_scheduler_resource_unavailable{job="prod",pool="mixed",resource="hugepages-2Mi"}', values: 4096x20}
      - {series: 'cluster_scheduler_cpu_unavailable{job="prod",pool="mixed"}', values: 2x20}
    alert_rule_test:
      - alertname: ClusterDevicesUnavailable
        eval_time: 11m
        exp_alerts: []
