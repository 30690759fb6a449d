# Generated from monitoring/alerts.yml by "go -C kube test -run Manifests . -update".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: clustermeter, namespace: clustermeter}
spec:
  groups:
    - name: clustermeter.master
      rules:
        # A master that was killed or closed still shows for some minutes, but its uptime stops.
        - record: clustermeter:live_master_elected
          expr: |
            cluster_master_elected unless (
              last_over_time(cluster_master_uptime_seconds[1h]) == last_over_time(cluster_master_uptime_seconds[1h] offset 90s)
            )

        - alert: ClusterNoLeader
          # Either no live master leads, or the job has no live master at all.
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version) (clustermeter:live_master_elected) == 0
            or (0 * sum by (job) (last_over_time(cluster_master_elected[1h])) unless on (job) clustermeter:live_master_elected)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No master of {{ $labels.job }} is elected.

        - alert: ClusterTwoLeaders
          expr: sum without (instance, pod, otel_scope_name, otel_scope_version) (clustermeter:live_master_elected) > 1
          for: 6m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value }} masters of {{ $labels.job }} claim to lead."

        - alert: ClusterMasterRestartLoop
          # A scraped process keeps its instance label, so its uptime resets. One that pushes gets
          # a new label at each start, so count those that started over 7 minutes ago and whose
          # uptime never reached 5 minutes.
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (resets(cluster_master_uptime_seconds[20m])) >= 3
            or count without (instance, pod, otel_scope_name, otel_scope_version) (
              max_over_time(cluster_master_uptime_seconds[20m]) < 300
              and max_over_time(cluster_master_uptime_seconds[13m] offset 7m)
            ) >= 3
          labels: {severity: critical}
          annotations:
            summary: A master of {{ $labels.job }} keeps restarting.

        - alert: ClusterTasksLost
          # increase misses what a series holds at its first sample, so a new master counts in
          # full. Its uptime tells it from an old one that Prometheus has not seen for a while.
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version, state) (
              (
                last_over_time(cluster_master_task_ended_total{state=~"lost|dropped|gone"}[10m])
                unless cluster_master_task_ended_total offset 10m
                unless ignoring (state) last_over_time(cluster_master_uptime_seconds[10m]) > 600
              )
              or increase(cluster_master_task_ended_total{state=~"lost|dropped|gone"}[10m])
            ) > 5
          labels: {severity: warning}
          annotations:
            summary: Tasks of {{ $labels.job }} are being lost.

        - alert: ClusterCPUNearlyAllocated
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version, revocable) (cluster_master_cpu_allocated{revocable="false"})
            / (sum without (instance, pod, otel_scope_name, otel_scope_version, revocable) (cluster_master_cpu_capacity{revocable="false"}) > 0) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the CPU of {{ $labels.job }} is allocated."

        - alert: ClusterMemoryNearlyAllocated
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version, revocable) (cluster_master_memory_allocated_bytes{revocable="false"})
            / (sum without (instance, pod, otel_scope_name, otel_scope_version, revocable) (cluster_master_memory_capacity_bytes{revocable="false"}) > 0) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the memory of {{ $labels.job }} is allocated."

        - alert: ClusterAgentsDropping
          # max, not sum: after a failover the old leader's agents may still show.
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version, active, connected) (cluster_master_agent_registered{active="true"})
            < 0.9 * max without (instance, pod, otel_scope_name, otel_scope_version, active, connected) (max_over_time(cluster_master_agent_registered{active="true"}[30m]))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.job }} has lost over a tenth of its active agents."

    - name: clustermeter.workloads
      rules:
        - alert: ClusterServiceBelowDesired
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version, state) (cluster_service_container_active{state="ready"})
            < sum without (instance, pod, otel_scope_name, otel_scope_version) (cluster_service_container_desired)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.component }} of {{ $labels.managed_service }} has too few ready containers."

        - alert: ClusterDispatcherBacklog
          expr: cluster_dispatcher_queue_length > 1000
          for: 6m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} events wait for the dispatcher {{ $labels.dispatcher }}."

        - alert: ClusterHandlerStuck
          expr: cluster_dispatcher_handler_oldest_age_seconds > 60
          for: 1m
          labels: {severity: critical}
          annotations:
            summary: A {{ $labels.family }} handler of the dispatcher {{ $labels.dispatcher }} does not return.

    - name: clustermeter.scheduler
      rules:
        # These put all resources under one name, with the label "resource". For a parent queue,
        # max picks the amount of its whole subtree over that of its own jobs.
        - record: clustermeter:queue_pending
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_pending(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:queue_allocated
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_allocated(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:queue_limit
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_limit(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_capacity
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_capacity(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_free
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_free(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_largest_free
          expr: |
            max without (instance, pod, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_largest_free(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        # What the average waiting job asks for, in the queue where that is most. A parent has no
        # count of its subtree's jobs, so parents are left out.
        - record: clustermeter:waiting_job_size
          expr: |
            max without (queue) (
              clustermeter:queue_pending
              / ignoring (resource) group_left () (max without (instance, pod, otel_scope_name, otel_scope_version) (sum without (reason) (cluster_scheduler_job_waiting)) > 0)
              unless ignoring (resource) max without (instance, pod, otel_scope_name, otel_scope_version) (cluster_scheduler_parent_cpu_pending)
            )

        - alert: ClusterQueueStarving
          expr: max without (instance, pod, otel_scope_name, otel_scope_version) (cluster_scheduler_job_oldest_wait_seconds) > 1800
          for: 6m
          labels: {severity: warning}
          annotations:
            summary: A job in the queue {{ $labels.queue }} has waited for over half an hour.

        - alert: ClusterQueueAtLimit
          # Jobs seldom fill a limit exactly, so 90% counts if what waits does not fit in the rest.
          expr: |
            clustermeter:queue_pending > 0
            and clustermeter:queue_allocated >= 0.9 * clustermeter:queue_limit
            and clustermeter:queue_allocated + clustermeter:queue_pending > clustermeter:queue_limit
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The queue {{ $labels.queue }} is at its limit of {{ $labels.resource }} while work waits.

        - alert: ClusterPoolFragmented
          # A pool with under a tenth free is full rather than fragmented.
          expr: |
            clustermeter:pool_largest_free < ignoring (pool) group_left clustermeter:waiting_job_size
            and clustermeter:pool_free >= ignoring (pool) group_left clustermeter:waiting_job_size
            unless clustermeter:pool_free < ignoring (schedulable) 0.1 * clustermeter:pool_capacity{schedulable="true"}
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Waiting jobs would fit in the free {{ $labels.resource }} of the pool {{ $labels.pool }}, but on none of its nodes.

        - alert: ClusterRequeueStorm
          # increase misses what a series holds at its first sample. So the series of a new
          # reason or queue counts in full, if Prometheus already saw its process before.
          expr: |
            sum without (instance, pod, otel_scope_name, otel_scope_version, reason) (
              (
                cluster_scheduler_job_requeues_total unless cluster_scheduler_job_requeues_total offset 10m
                and on (job, instance) cluster_instrumentation_ignored_total offset 10m
              )
              or increase(cluster_scheduler_job_requeues_total[10m])
            ) > 20
          labels: {severity: warning}
          annotations:
            summary: Jobs of the queue {{ $labels.queue }} keep being put back to wait.

    - name: clustermeter.watches
      rules:
        - alert: ClusterSubClusterDown
          expr: max without (instance, pod, otel_scope_name, otel_scope_version) (cluster_router_down) > 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: The sub-cluster {{ $labels.subcluster }} cannot be read.

        - alert: ClusterKubeWatchDown
          expr: max without (instance, pod, otel_scope_name, otel_scope_version) (cluster_kube_watch_up) == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.job }} cannot watch {{ $labels.resource }}, so its metrics are out of date."

        - alert: ClusterWatchGone
          # Every live process exports cluster.instrumentation.ignored. One that still does has
          # removed its sub-clusters on purpose.
          expr: |
            group by (job) (
              last_over_time({__name__=~"cluster_router_up|cluster_kube_watch_up"}[1h])
              unless on (job, instance) cluster_instrumentation_ignored_total
            )
            unless on (job) {__name__=~"cluster_router_up|cluster_kube_watch_up"}
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No process of {{ $labels.job }} watches its cluster any more.

    - name: clustermeter.instrumentation
      rules:
        - alert: ClusterInvalidEvents
          expr: sum by (job, set, cause) (increase(cluster_instrumentation_ignored_total[10m])) > 0
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.job }} keeps making {{ $labels.set }} calls that are ignored as {{ $labels.cause }}."

        - alert: ClusterSeriesLimitReached
          expr: max by (job, set, attribute) (cluster_instrumentation_folded) > 0
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.job }} counts values under _OTHER; raise its series limit."
