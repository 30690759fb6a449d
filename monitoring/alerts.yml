# One job is one cluster: give all masters of a cluster the same OTEL_SERVICE_NAME.
# A process that is killed leaves its last pushed values for up to 5 minutes, so a
# rule that those could set off waits longer than that.
groups:
  - name: clustermeter.master
    rules:
      - alert: ClusterNoLeader
        expr: |
          sum by (job) (cluster_master_elected) == 0
          or (0 * sum by (job) (last_over_time(cluster_master_elected[1h])) unless on (job) cluster_master_elected)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No master of {{ $labels.job }} is elected.

      - alert: ClusterTwoLeaders
        expr: sum by (job) (cluster_master_elected) > 1
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} masters of {{ $labels.job }} claim to lead."

      - alert: ClusterMasterRestartLoop
        # By job, since each start has a new instance.
        expr: min by (job) (min_over_time(cluster_master_uptime_seconds[3m])) < 90
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A master of {{ $labels.job }} keeps restarting.

      - alert: ClusterTasksLost
        expr: sum by (job) (increase(cluster_master_task_ended_total{state=~"lost|dropped|gone"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Tasks of {{ $labels.job }} are being lost.

      - alert: ClusterCPUNearlyAllocated
        expr: |
          sum by (job) (cluster_master_cpu_allocated{revocable="false"})
          / (sum by (job) (cluster_master_cpu_capacity{revocable="false"}) > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the CPU of {{ $labels.job }} is allocated."

      - alert: ClusterMemoryNearlyAllocated
        expr: |
          sum by (job) (cluster_master_memory_allocated_bytes{revocable="false"})
          / (sum by (job) (cluster_master_memory_capacity_bytes{revocable="false"}) > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the memory of {{ $labels.job }} is allocated."

      - alert: ClusterAgentsDropping
        # max, not sum: after a failover the old leader's agents may still show.
        expr: |
          max by (job) (cluster_master_agent_registered{active="true"})
          < 0.9 * max by (job) (max_over_time(cluster_master_agent_registered{active="true"}[30m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has lost over a tenth of its active agents."

  - name: clustermeter.workloads
    rules:
      - alert: ClusterServiceBelowDesired
        expr: |
          sum without (instance, state) (cluster_service_container_active{state="ready"})
          < sum without (instance) (cluster_service_container_desired)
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

      - alert: ClusterQueueStarving
        expr: max without (instance) (cluster_scheduler_job_oldest_wait_seconds) > 1800
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: A job in the queue {{ $labels.queue }} has waited for over half an hour.

      - alert: ClusterSubClusterDown
        # It also fires for some minutes after a sub-cluster is removed, which reads 0 while it lingers.
        expr: max by (job, subcluster) (cluster_router_up) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The sub-cluster {{ $labels.subcluster }} cannot be read.

  - name: clustermeter.instrumentation
    rules:
      - alert: ClusterInvalidEvents
        expr: sum by (job, set, cause) (increase(cluster_instrumentation_ignored_total[10m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job }} keeps making {{ $labels.set }} calls that are ignored as {{ $labels.cause }}."

      - alert: ClusterSeriesLimitReached
        expr: |
          count by (job) (
            increase(cluster_master_task_terminations_total{reason="_OTHER"}[10m]) > 0
            or increase(cluster_master_principal_messages_received_total{principal="_OTHER"}[10m]) > 0
            or increase(cluster_dispatcher_events_total{type="_OTHER"}[10m]) > 0
            or increase(cluster_dispatcher_events_dropped_total{reason="_OTHER"}[10m]) > 0
            or increase(cluster_scheduler_job_ended_total{queue="_OTHER"}[10m]) > 0
            or cluster_scheduler_job_active{queue="_OTHER"} > 0
            or cluster_service_container_active{component="_OTHER"} > 0
            or cluster_router_up{subcluster="_OTHER"} > 0
            or {__name__=~"cluster_.+_resource_.+", resource="_OTHER"} > 0
          )
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.job }} counts values under _OTHER; raise its series limit."
