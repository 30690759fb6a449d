# Cases of the alerts on workloads, watches and the library itself, for "promtool test rules".
# A series that just ends is one pushed to Prometheus; "stale" ends a scraped one.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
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
            exp_annotations: {summary: "A task handler of the dispatcher main has been running for over a minute."}
  - name: ClusterHandlerStuck is quiet
    input_series:
      - {series: 'cluster_dispatcher_handler_oldest_age_seconds{job="prod",dispatcher="main",family="task"}', values: 0 20 0 45 10}
    alert_rule_test:
      - alertname: ClusterHandlerStuck
        eval_time: 4m
        exp_alerts: []

  - name: ClusterSourceDown fires for a part, and leaves a whole sub-cluster to its own alert
    input_series:
      - {series: 'cluster_source_up{job="prod",source="yarn",subcluster="east",part="apps"}', values: 0x9 1x10}
      - {series: 'cluster_source_up{job="prod",source="yarn",subcluster="east",part="nodes"}', values: 1x19}
      - {series: 'cluster_source_up{job="prod",source="yarn",subcluster="west",part="apps"}', values: 0x19}
      - {series: 'cluster_router_down{job="prod",subcluster="east"}', values: 0x19}
      - {series: 'cluster_router_down{job="prod",subcluster="west"}', values: 1x19}
    alert_rule_test:
      - alertname: ClusterSourceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, source: yarn, subcluster: east, part: apps, severity: critical}
            exp_annotations: {summary: "prod cannot read the apps of east, so the metrics that come from there are out of date or missing."}
      - alertname: ClusterSourceDown
        eval_time: 2m
        exp_alerts: []
      - alertname: ClusterSourceDown
        eval_time: 11m
        exp_alerts: []

  - name: ClusterSubClusterDown fires
    input_series:
      - {series: 'cluster_router_down{job="prod",subcluster="east"}', values: 0 1x19}
      - {series: 'cluster_router_down{job="prod",subcluster="_OTHER"}', values: 0 100x19}
      - {series: 'cluster_router_up{job="prod",subcluster="_OTHER"}', values: 300 200x19}
    alert_rule_test:
      - alertname: ClusterSubClusterDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, subcluster: east, severity: critical}
            exp_annotations: {summary: "The sub-cluster east cannot be read."}
          - exp_labels: {job: prod, subcluster: _OTHER, severity: critical}
            exp_annotations: {summary: "The sub-cluster _OTHER cannot be read."}
  - name: ClusterSubClusterDown is quiet for a short outage
    input_series:
      - {series: 'cluster_router_down{job="prod",subcluster="east"}', values: 0 0 0 1 1 1 0}
    alert_rule_test:
      - alertname: ClusterSubClusterDown
        eval_time: 5m
        exp_alerts: []
      - alertname: ClusterSubClusterDown
        eval_time: 6m
        exp_alerts: []
  - name: ClusterSubClusterDown is quiet for one that was removed
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east"}', values: 1 1 0x4}
      - {series: 'cluster_router_down{job="prod",subcluster="east"}', values: 0x6}
    alert_rule_test:
      - alertname: ClusterSubClusterDown
        eval_time: 6m
        exp_alerts: []
      - alertname: ClusterSubClusterDown
        eval_time: 10m
        exp_alerts: []

  - name: ClusterKubeWatchDown fires
    input_series:
      - {series: 'cluster_kube_watch_up{job="prod",instance="a",resource="pods"}', values: 1 0x19}
    alert_rule_test:
      - alertname: ClusterKubeWatchDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, resource: pods, severity: critical}
            exp_annotations: {summary: "prod cannot watch pods, so its metrics are out of date."}
  - name: ClusterKubeWatchDown is quiet while a watch is renewed
    input_series:
      - {series: 'cluster_kube_watch_up{job="prod",instance="a",resource="pods"}', values: 1 1 1 1 0 1}
    alert_rule_test:
      - alertname: ClusterKubeWatchDown
        eval_time: 4m
        exp_alerts: []

  - name: ClusterWatchGone fires
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east",instance="killed"}', values: 1x3}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="killed"}', values: 0x3}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="another-program"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 9m
        exp_alerts: []
      - alertname: ClusterWatchGone
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No process of prod reports that it watches its cluster any more."}
  - name: ClusterWatchGone is quiet after a restart
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east",instance="old"}', values: 1x3}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="old"}', values: 0x3}
      - {series: 'cluster_router_up{job="prod",subcluster="west",instance="new"}', values: _x4 1x16}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="new"}', values: _x4 0x16}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 15m
        exp_alerts: []
  - name: ClusterWatchGone is quiet when a host removes its last sub-cluster
    input_series:
      - {series: 'cluster_router_up{job="prod",subcluster="east",instance="a"}', values: 1 0x4}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="a"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 15m
        exp_alerts: []
  - name: ClusterWatchGone fires for a scraped clustermeter-kube
    input_series:
      - {series: 'cluster_kube_watch_up{job="prod",instance="a",resource="pods"}', values: 1 1 1 stale}
      - {series: 'cluster_instrumentation_ignored_total{job="prod",instance="a"}', values: 0 0 0 stale}
    alert_rule_test:
      - alertname: ClusterWatchGone
        eval_time: 4m
        exp_alerts: []
      - alertname: ClusterWatchGone
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: prod, severity: critical}
            exp_annotations: {summary: "No process of prod reports that it watches its cluster any more."}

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
      - {series: 'cluster_instrumentation_folded{job="prod",set="nodemanager",attribute="node"}', values: 0 1x19}
    alert_rule_test:
      - alertname: ClusterSeriesLimitReached
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: prod, set: nodemanager, attribute: node, severity: info}
            exp_annotations: {summary: "prod counts values under _OTHER; raise its series limit."}
  - name: ClusterSeriesLimitReached is quiet once there is room again
    input_series:
      - {series: 'cluster_instrumentation_folded{job="prod",set="scheduler",attribute="queue"}', values: 7x10 0x10}
      - {series: 'cluster_instrumentation_folded{job="prod",set="master"}', values: 0x20}
    alert_rule_test:
      - alertname: ClusterSeriesLimitReached
        eval_time: 18m
        exp_alerts: []
