# Cases of the master's alerts, for "promtool test rules".
# A series that just ends is one pushed to Prometheus; "stale" ends a scraped one.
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
            exp_annotations: {summary: "No master of prod reports that it is elected."}
          - exp_labels: {job: vanished, severity: critical}
            exp_annotations: {summary: "No master of vanished reports that it is elected."}
  - name: ClusterNoLeader is quiet
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a"}', values: 0x20}
      - {series: 'cluster_master_elected{job="prod",instance="b"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 10m
        exp_alerts: []
  - name: ClusterNoLeader fires 2 minutes after a failed scrape of the leader
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="killed"}', values: 1 1 1 stale}
      - {series: 'cluster_master_elected{job="prod",instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 4m
        exp_alerts: []
      - alertname: ClusterNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
  - name: ClusterNoLeader fires for one partition of two
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="blue"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="green"}', values: 0x20}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a",partition="green"}', values: 0+60x20}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, partition: green, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
  - name: ClusterNoLeader fires 4 minutes after the last push of a killed leader
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="killed"}', values: 1x3}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="killed"}', values: 900+60x3}
      - {series: 'cluster_master_elected{job="prod",instance="b"}', values: 0x20}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="b"}', values: 900+60x20}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 6m
        exp_alerts: []
      - alertname: ClusterNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
      - alertname: ClusterNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
  - name: ClusterNoLeader fires as soon when the Collector repeats the only master's last values
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="killed"}', values: 1x5 stale}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="killed"}', values: 900+60x3 1080 1080 stale}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 6m
        exp_alerts: []
      - alertname: ClusterNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
      - alertname: ClusterNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No master of prod reports that it is elected."}
  - name: ClusterNoLeader is quiet for a partition that was closed
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="blue"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="green"}', values: 1 1 1 0x4}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a",partition="green"}', values: 0 60 120}
    alert_rule_test:
      - alertname: ClusterNoLeader
        eval_time: 5m
        exp_alerts: []
      - alertname: ClusterNoLeader
        eval_time: 7m
        exp_alerts: []
      - alertname: ClusterNoLeader
        eval_time: 20m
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
  - name: ClusterTwoLeaders fires across pods and versions
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a",pod="a",otel_scope_version="1"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="b",pod="b",otel_scope_version="2"}', values: 1x20}
    alert_rule_test:
      - alertname: ClusterTwoLeaders
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "2 masters of prod claim to lead."}
  - name: ClusterTwoLeaders is quiet for partitions, in one process or in two
    input_series:
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="blue"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="a",partition="green"}', values: 1x20}
      - {series: 'cluster_master_elected{job="prod",instance="b",partition="red"}', values: 1x20}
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
  - name: ClusterMasterRestartLoop fires when each start has a new instance
    input_series:
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="healthy"}', values: 9000+60x20}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="1"}', values: 30 90}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="2"}', values: _x2 30 90}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="3"}', values: _x4 30 90}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="4"}', values: _x6 30 90}
    alert_rule_test:
      - alertname: ClusterMasterRestartLoop
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "A master of prod keeps restarting."}
  - name: ClusterMasterRestartLoop is quiet when five pushing masters restart once each, 3 minutes apart
    input_series:
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="old-1"}', values: 9000+60x0}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="new-1"}', values: _x1 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="old-2"}', values: 9000+60x3}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="new-2"}', values: _x4 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="old-3"}', values: 9000+60x6}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="new-3"}', values: _x7 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="old-4"}', values: 9000+60x9}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="new-4"}', values: _x10 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="old-5"}', values: 9000+60x12}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="new-5"}', values: _x13 30+60x30}
    alert_rule_test:
      - alertname: ClusterMasterRestartLoop
        eval_time: 10m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 13m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 16m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 21m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 30m
        exp_alerts: []
  - name: ClusterMasterRestartLoop is quiet when five scraped masters do
    input_series:
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="1"}', values: 9000+60x0 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="2"}', values: 9000+60x3 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="3"}', values: 9000+60x6 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="4"}', values: 9000+60x9 30+60x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="5"}', values: 9000+60x12 30+60x30}
    alert_rule_test:
      - alertname: ClusterMasterRestartLoop
        eval_time: 10m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 13m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 16m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 21m
        exp_alerts: []
      - alertname: ClusterMasterRestartLoop
        eval_time: 30m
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
  - name: ClusterTasksLost fires for a master's first sample, and resolves
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",instance="a",state="lost"}', values: _x15 500x20}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: _x15 60+60x20}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "Tasks of prod are being lost."}
      - alertname: ClusterTasksLost
        eval_time: 23m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "Tasks of prod are being lost."}
      - alertname: ClusterTasksLost
        eval_time: 26m
        exp_alerts: []
  - name: ClusterTasksLost fires for a master that lives for one sample
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",instance="a",state="lost"}', values: _x15 500 stale}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: _x15 1 stale}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations: {summary: "Tasks of prod are being lost."}
  - name: ClusterTasksLost is quiet for an old master after an outage
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",instance="a",state="lost"}', values: _x15 500x20}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: _x15 9000+60x20}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 16m
        exp_alerts: []
  - name: ClusterTasksLost is quiet when a set reopens and resumes its counts
    input_series:
      - {series: 'cluster_master_task_ended_total{job="prod",instance="a",state="lost"}', values: 500x30}
      - {series: 'cluster_master_uptime_seconds{job="prod",instance="a"}', values: 9000+60x14 0+60x15}
    alert_rule_test:
      - alertname: ClusterTasksLost
        eval_time: 16m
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
            exp_annotations: {summary: "prod has over a tenth fewer active agents than at its peak in the last half hour."}
  - name: ClusterAgentsDropping is quiet
    input_series:
      - {series: 'cluster_master_agent_registered{job="prod",instance="killed",active="true"}', values: 100x1}
      - {series: 'cluster_master_agent_registered{job="prod",instance="next",active="true"}', values: 0 0 95x18}
    alert_rule_test:
      - alertname: ClusterAgentsDropping
        eval_time: 12m
        exp_alerts: []
