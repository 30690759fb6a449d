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
            exp_annotations: {summary: "Waiting jobs would fit in the free gpu of the pool h100, but on none of its nodes."}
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
            exp_annotations: {summary: "Waiting jobs would fit in the free gpu of the pool a100, but on none of its nodes."}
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
            exp_annotations: {summary: "Waiting jobs would fit in the free gpu of their pool, but on none of its nodes."}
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
            exp_annotations: {summary: "Waiting jobs would fit in the free gpu of their pool, but on none of its nodes."}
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

  - name: ClusterDevicesUnavailable fires, also beside a cordoned node and when no device is left
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="one",resource="nvidia.com/gpu",schedulable="true"}', values: 31x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="one",resource="nvidia.com/gpu",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="one",schedulable="false"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="one",resource="nvidia.com/gpu",used="0_10"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="cordoned-too",resource="nvidia.com/gpu",schedulable="true"}', values: 23x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="cordoned-too",resource="nvidia.com/gpu",schedulable="false"}', values: 9x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="cordoned-too",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="cordoned-too",resource="nvidia.com/gpu",used="0_10"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="all",resource="example.com/fpga",schedulable="true"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="all",resource="example.com/fpga",schedulable="false"}', values: 8x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="all",schedulable="false"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="all",resource="example.com/fpga",used="0_10"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="no-buckets",resource="nvidia.com/gpu",schedulable="true"}', values: 31x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="no-buckets",resource="nvidia.com/gpu",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="no-buckets",schedulable="false"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterDevicesUnavailable
        eval_time: 9m
        exp_alerts: []
      - alertname: ClusterDevicesUnavailable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: prod, pool: one, resource: nvidia.com/gpu, severity: warning}
            exp_annotations: {summary: "1 nvidia.com/gpu of the pool one cannot be used, more than unschedulable nodes account for."}
          - exp_labels: {job: prod, pool: cordoned-too, resource: nvidia.com/gpu, severity: warning}
            exp_annotations: {summary: "9 nvidia.com/gpu of the pool cordoned-too cannot be used, more than unschedulable nodes account for."}
          - exp_labels: {job: prod, pool: all, resource: example.com/fpga, severity: warning}
            exp_annotations: {summary: "8 example.com/fpga of the pool all cannot be used, more than unschedulable nodes account for."}
          - exp_labels: {job: prod, pool: no-buckets, resource: nvidia.com/gpu, severity: warning}
            exp_annotations: {summary: "1 nvidia.com/gpu of the pool no-buckets cannot be used, more than unschedulable nodes account for."}
  - name: ClusterDevicesUnavailable is quiet for cordoned nodes, for a short fault, and for what is no device
    input_series:
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="healthy",resource="nvidia.com/gpu",schedulable="true"}', values: 32x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="healthy",resource="nvidia.com/gpu",schedulable="false"}', values: 0x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="healthy",schedulable="false"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="healthy",resource="nvidia.com/gpu",used="0_10"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="cordoned",resource="nvidia.com/gpu",schedulable="true"}', values: 24x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="cordoned",resource="nvidia.com/gpu",schedulable="false"}', values: 8x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="cordoned",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="cordoned",resource="nvidia.com/gpu",used="0_10"}', values: 3x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="drained",resource="nvidia.com/gpu",schedulable="true"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="drained",resource="nvidia.com/gpu",schedulable="false"}', values: 32x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="drained",schedulable="false"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="drained",resource="nvidia.com/gpu",used="0_10"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="no-buckets",resource="nvidia.com/gpu",schedulable="true"}', values: 24x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="no-buckets",resource="nvidia.com/gpu",schedulable="false"}', values: 8x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="no-buckets",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="short",resource="nvidia.com/gpu",schedulable="true"}', values: 32x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="short",resource="nvidia.com/gpu",schedulable="false"}', values: 1x5 0x15}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="short",schedulable="false"}', values: 0x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="short",resource="nvidia.com/gpu",used="0_10"}', values: 4x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="pages",resource="hugepages-2Mi",schedulable="true"}', values: 1024x20}
      - {series: 'cluster_scheduler_resource_capacity{job="prod",pool="pages",resource="hugepages-2Mi",schedulable="false"}', values: 4096x20}
      - {series: 'cluster_scheduler_node_registered{job="prod",pool="pages",schedulable="false"}', values: 1x20}
      - {series: 'cluster_scheduler_resource_nodes{job="prod",pool="pages",resource="hugepages-2Mi",used="0_10"}', values: 3x20}
      - {series: 'cluster_scheduler_cpu_capacity{job="prod",pool="healthy",schedulable="false"}', values: 64x20}
    alert_rule_test:
      - alertname: ClusterDevicesUnavailable
        eval_time: 11m
        exp_alerts: []
