# For "promtool test rules". Each alert has a case that fires and one that does not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClusterNoLeader fires
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a"}', values: 0x20}
      - {series: 'cluster_master_elected{job="vanished",instance="a"}', values: 1 1}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod is elected."}
          - exp_labels: {job: vanished, severity: critical}
            exp_annotations: {summary: "No master of vanished is elected."}
  - name: ClusterNoLeader is quiet
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a"}', values: 0x20}
      - {series: 'cluster_master_elected{job="prod",instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 10m
        exp_alerts: []

  - name: ClusterTwoLeaders fires
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterTwoLeaders
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "2 masters of prod claim to lead."}
  - name: ClusterTwoLeaders is quiet
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="killed"}', values: 1 1 1}
      - {series: 'cluster_master_elected{job="prod",instance="next"}', values: 0 0 1x18}
    alert_rule_test:
      - alertname: ClusterTwoLeaders
        eval_time: 8m
        exp_alerts: []

  - name: ClusterMasterRestartLoop fires
    input_series:
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: 30 90 30 90 30 90 30 90 30 90 30 90 30}
    alert_rule_test:
      - alertname: ClusterMasterRestartLoop
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "A master of prod keeps restarting."}
  - name: ClusterMasterRestartLoop is quiet
    input_series:
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: 0+60x20}
    alert_rule_test:
      - alertname: ClusterMasterRestartLoop
        eval_time: 12m
        exp_alerts: []

  - name: ClusterTasksLost fires
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",state="lost"}', values: 0+2x20}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "Tasks of prod are being lost."}
  - name: ClusterTasksLost is quiet
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",state="lost"}', values: 500x20}
      - {series: 'cluster_master_task_ended_total{job="prod",state="finished"}', values: 0+100x20}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 10m
        exp_alerts: []

  - name: ClusterCPUNearlyAllocated fires
    input_series:
      - {series: 'cluster_master_cpu_allocated{job="prod",revocable="false"}', values: 95x20}
      - {series: 'cluster_master_cpu_capacity{job="prod",revocable="false"}', values: 100x20}
    alert_rule_test:
      - alertname: ClusterCPUNearlyAllocated
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "95% of the CPU of prod is allocated."}
  - name: ClusterCPUNearlyAllocated is quiet
    input_series:
      - {series: 'cluster_master_cpu_allocated{job="prod",revocable="false"}', values: 90x20}
      - {series: 'cluster_master_cpu_allocated{job="prod",revocable="true"}', values: 50x20}
      - {series: 'cluster_master_cpu_capacity{job="prod",revocable="false"}', values: 100x20}
    alert_rule_test:
      - alertname: ClusterCPUNearlyAllocated
        eval_time: 16m
        exp_alerts: []

  - name: ClusterMemoryNearlyAllocated fires
    input_series:
      - {series: 'cluster_master_memory_allocated_bytes{job="prod",revocable="false"}', values: 95x20}
      - {series: 'cluster_master_memory_capacity_bytes{job="prod",revocable="false"}', values: 100x20}
    alert_rule_test:
      - alertname: ClusterMemoryNearlyAllocated
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "95% of the memory of prod is allocated."}
  - name: ClusterMemoryNearlyAllocated is quiet
    input_series:
      - {series: 'cluster_master_memory_allocated_bytes{job="prod",revocable="false"}', values: 5x20}
      - {series: 'cluster_master_memory_capacity_bytes{job="prod",revocable="false"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterMemoryNearlyAllocated
        eval_time: 16m
        exp_alerts: []

  - name: ClusterAgentsDropping fires
    input_series:
      - {series: 'cluster_master_agent_registered{job="prod",instance="a",active="true"}', values: 100x4 80x15}
    alert_rule_test:
      - alertname: ClusterAgentsDropping
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "prod has lost over a tenth of its active agents."}
  - name: ClusterAgentsDropping is quiet
    input_series:
      - {series: 'cluster_master_agent_registered{job="prod",instance="killed",active="true"}', values: 100x1}
      - {series: 'cluster_master_agent_registered{job="prod",instance="next",active="true"}', values: 0 0 95x18}
    alert_rule_test:
      - alertname: ClusterAgentsDropping
        eval_time: 12m
        exp_alerts: []

  - name: ClusterServiceBelowDesired fires
    input_series:
      - {series: 'cluster_service_container_desired{job="prod",managed_service="shop",component="web"}', values: 3x20}
      - {series: 'cluster_service_container_active{job="prod",managed_service="shop",component="web",state="ready"}', values: 2x20}
      - {series: 'cluster_service_container_active{job="prod",managed_service="shop",component="web",state="started"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterServiceBelowDesired
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: prod, managed_service: shop, component: web, severity: warning}
            exp_annotations: {summary: "web of shop has too few ready containers."}
  - name: ClusterServiceBelowDesired is quiet
    input_series:
      - {series: 'cluster_service_container_desired{job="prod",managed_service="shop",component="web"}', values: 3x20}
      - {series: 'cluster_service_container_active{job="prod",managed_service="shop",component="web",state="ready"}', values: 0 1 2 3x17}
    alert_rule_test:
      - alertname: ClusterServiceBelowDesired
        eval_time: 11m
        exp_alerts: []

  - name: ClusterDispatcherBacklog fires
    input_series:
      - {series: 'cluster_dispatcher_queue_length{job="prod",dispatcher="main"}', values: 5000x20}
    alert_rule_test:
      - alertname: ClusterDispatcherBacklog
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: prod, dispatcher: main, severity: warning}
            exp_annotations: {summary: "5000 events wait for the dispatcher main."}
  - name: ClusterDispatcherBacklog is quiet
    input_series:
      - {series: 'cluster_dispatcher_queue_length{job="prod",dispatcher="main"}', values: 0x5 5000 5000 0}
    alert_rule_test:
      - alertname: ClusterDispatcherBacklog
        eval_time: 7m
        exp_alerts: []

  - name: ClusterHandlerStuck fires
    input_series:
      - {series: 'cluster_dispatcher_handler_oldest_age_seconds{job="prod",dispatcher="main",family="task"}', values: 0+60x20}
    alert_rule_test:
      - alertname: ClusterHandlerStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: prod, dispatcher: main, family: task, severity: critical}
            exp_annotations: {summary: "A task handler of the dispatcher main does not return."}
  - name: ClusterHandlerStuck is quiet
    input_series:
      - {series: 'cluster_dispatcher_handler_oldest_age_seconds{job="prod",dispatcher="main",family="task"}', values: 0 20 0 45 10}
    alert_rule_test:
      - alertname: ClusterHandlerStuck
        eval_time: 4m
        exp_alerts: []

  - name: ClusterQueueStarving fires
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="batch"}', values: 1800+60x20}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: prod, queue: batch, severity: warning}
            exp_annotations: {summary: "A job in the queue batch has waited for over half an hour."}
  - name: ClusterQueueStarving is quiet
    input_series:
      - {series: 'cluster_scheduler_job_oldest_wait_seconds{job="prod",queue="batch"}', values: 0+60x20}
    alert_rule_test:
      - alertname: ClusterQueueStarving
        eval_time: 10m
        exp_alerts: []

  - name: ClusterSubClusterDown fires
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east"}', values: 1 0x19}
    alert_rule_test:
      - alertname: ClusterSubClusterDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, subcluster: east, severity: critical}
            exp_annotations: {summary: "The sub-cluster east cannot be read."}
  - name: ClusterSubClusterDown is quiet
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east"}', values: 1 1 1 1 0 0 1}
    alert_rule_test:
      - alertname: ClusterSubClusterDown
        eval_time: 5m
        exp_alerts: []

  - name: ClusterInvalidEvents fires
    input_series:
      - {series: 'cluster_instrumentation_ignored_total{job="prod",set="master",cause="unknown_id"}', values: 0+1x20}
    alert_rule_test:
      - alertname: ClusterInvalidEvents
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: prod, set: master, cause: unknown_id, severity: info}
            exp_annotations: {summary: "prod keeps making master calls that are ignored as unknown_id."}
  - name: ClusterInvalidEvents is quiet
    input_series:
      - {series: 'cluster_instrumentation_ignored_total{job="prod",set="master",cause="unknown_id"}', values: 0 40x19}
    alert_rule_test:
      - alertname: ClusterInvalidEvents
        eval_time: 18m
        exp_alerts: []

  - name: ClusterSeriesLimitReached fires
    input_series:
      - {series: 'cluster_dispatcher_events_total{job="prod",type="_OTHER"}', values: 0+1x20}
      - {series: 'cluster_node_resource_capacity{job="full",resource="_OTHER"}', values: 2x20}
      - {series: 'cluster_node_resource_available{job="full",resource="_OTHER"}', values: 2x20}
    alert_rule_test:
      - alertname: ClusterSeriesLimitReached
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: prod, severity: info}
            exp_annotations: {summary: "prod counts values under _OTHER; raise its series limit."}
          - exp_labels: {job: full, severity: info}
            exp_annotations: {summary: "full counts values under _OTHER; raise its series limit."}
  - name: ClusterSeriesLimitReached is quiet
    input_series:
      - {series: 'cluster_dispatcher_events_total{job="prod",type="_OTHER"}', values: 7x20}
      - {series: 'cluster_dispatcher_events_total{job="prod",type="launch"}', values: 0+9x20}
    alert_rule_test:
      - alertname: ClusterSeriesLimitReached
        eval_time: 18m
        exp_alerts: []
