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
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (clustermeter:live_master_elected) == 0
            or (
              0 * sum by (job, exported_job, namespace) (last_over_time(cluster_master_elected[1h]))
              unless on (job, exported_job, namespace) clustermeter:live_master_elected
            )
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No master of {{ or $labels.exported_job $labels.job }} reports that it is elected.

        - alert: ClusterTwoLeaders
          expr: sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (clustermeter:live_master_elected) > 1
          for: 6m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value }} masters of {{ or $labels.exported_job $labels.job }} claim to lead."

        - alert: ClusterMasterRestartLoop
          # A scraped process keeps its instance label, so its uptime resets. One that pushes gets
          # a new label at each start, so count those that started over 7 minutes ago and whose
          # uptime never reached 5 minutes.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (resets(cluster_master_uptime_seconds[20m])) >= 3
            or count without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              max_over_time(cluster_master_uptime_seconds[20m]) < 300
              and max_over_time(cluster_master_uptime_seconds[13m] offset 7m)
            ) >= 3
          labels: {severity: critical}
          annotations:
            summary: A master of {{ or $labels.exported_job $labels.job }} keeps restarting.

        - alert: ClusterTasksLost
          # increase misses what a series holds at its first sample, so a new master counts in
          # full. Its uptime tells it from an old one that Prometheus has not seen for a while.
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, state) (
              (
                last_over_time(cluster_master_task_ended_total{state=~"lost|dropped|gone"}[10m])
                unless cluster_master_task_ended_total offset 10m
                unless ignoring (state) last_over_time(cluster_master_uptime_seconds[10m]) > 600
              )
              or increase(cluster_master_task_ended_total{state=~"lost|dropped|gone"}[10m])
            ) > 5
          labels: {severity: warning}
          annotations:
            summary: Tasks of {{ or $labels.exported_job $labels.job }} are being lost.

        - alert: ClusterCPUNearlyAllocated
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, revocable) (cluster_master_cpu_allocated{revocable="false"})
            / (sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, revocable) (cluster_master_cpu_capacity{revocable="false"}) > 0) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the CPU of {{ or $labels.exported_job $labels.job }} is allocated."

        - alert: ClusterMemoryNearlyAllocated
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, revocable) (cluster_master_memory_allocated_bytes{revocable="false"})
            / (sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, revocable) (cluster_master_memory_capacity_bytes{revocable="false"}) > 0) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the memory of {{ or $labels.exported_job $labels.job }} is allocated."

        - alert: ClusterAgentsDropping
          # max, not sum: after a failover the old leader's agents may still show.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, active, connected) (cluster_master_agent_registered{active="true"})
            < 0.9 * max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, active, connected) (max_over_time(cluster_master_agent_registered{active="true"}[30m]))
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ or $labels.exported_job $labels.job }} has over a tenth fewer active agents than at its peak in the last half hour."

    - name: clustermeter.workloads
      rules:
        - alert: ClusterServiceBelowDesired
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, state) (cluster_service_container_active{state="ready"})
            < sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_service_container_desired)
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
            summary: A {{ $labels.family }} handler of the dispatcher {{ $labels.dispatcher }} has been running for over a minute.

    - name: clustermeter.scheduler
      rules:
        # These put all resources under one name, with the label "resource". For a parent queue,
        # max picks the amount of its whole subtree over that of its own jobs.
        - record: clustermeter:queue_pending
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_pending(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:queue_allocated
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_allocated(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:queue_limit
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(parent_)?(cpu|memory|disk|resource)_limit(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_capacity
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_capacity(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_free
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_free(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:pool_largest_free
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (label_replace(
              {__name__=~"cluster_scheduler_(cpu|memory|disk|resource)_largest_free(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))
        - record: clustermeter:queue_pending_by_pool
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (sum without (project, user, priority) (label_replace(
              {__name__=~"cluster_scheduler_account_(cpu|memory|disk|resource)_pending(_bytes)?"},
              "resource", "$1", "__name__", ".*_(cpu|memory|disk)_.*"
            ))) > 0
        # The queues of Kubernetes pods, known by one of their states.
        - record: clustermeter:pod_queue
          expr: group without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, state) (cluster_scheduler_job_active{scheduler="", state="gated"})

        - alert: ClusterQueueStarving
          # In Slurm, waits of hours are ordinary.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              cluster_scheduler_job_oldest_wait_seconds{scheduler!="slurm"} > 1800
              or cluster_scheduler_job_oldest_wait_seconds{scheduler="slurm"} > 24 * 3600
            )
          for: 6m
          labels: {severity: warning}
          annotations:
            summary: A job in the queue {{ $labels.queue }} has waited for over {{ if eq $labels.scheduler "slurm" }}a day{{ else }}half an hour{{ end }}.
            # The name is quoted for a POSIX shell. A cohort and _OTHER have no jobs under their own names.
            description: &jobs >-
              {{ if eq $labels.scheduler "yarn" -}}
              To name the applications that have waited longest, run this with the URL of the ResourceManager:
              clustermeter yarn -queues URL
              {{- else -}}
              {{ if eq $labels.scheduler "kueue" -}}
              To name the workloads that wait, run: clustermeter-kube -kueue
              {{- else if eq $labels.scheduler "slurm" -}}
              To name the jobs that wait or are stalled, run this where Slurm's commands work: clustermeter slurm
              {{- else -}}
              On Kubernetes, to name the pods that wait or are stalled, run this with any -queue-label of the exporter:
              clustermeter-kube
              {{- end }}
              {{- if match "^(|_OTHER|cohort/.*)$" $labels.queue }}
              {{- else if match "^[\\w./-]+$" $labels.queue }} -queue {{ $labels.queue }}
              {{- else }} -queue '{{ reReplaceAll "'" "'\\''" $labels.queue }}'
              {{- end }}
              {{- end }}

        - alert: ClusterQueueAtLimit
          # Jobs seldom fill a limit exactly, so 90% counts if what waits does not fit in the rest.
          # The limit of a Slurm partition is its size, and a full partition is no fault.
          expr: |
            clustermeter:queue_pending{scheduler!="slurm"} > 0
            and clustermeter:queue_allocated >= 0.9 * clustermeter:queue_limit
            and clustermeter:queue_allocated + clustermeter:queue_pending > clustermeter:queue_limit
            unless ignoring (resource) clustermeter:pod_queue
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The queue {{ $labels.queue }} holds 90% or more of its limit of {{ $labels.resource }}, and what waits does not fit in the rest.
            description: *jobs

        - alert: ClusterResourceQuotaNearlyFull
          # A ResourceQuota counts pending pods too. A pod beyond it is refused and never waits,
          # so no metric shows whether the namespace wants more.
          expr: |
            clustermeter:queue_allocated + clustermeter:queue_pending > 0 >= 0.9 * clustermeter:queue_limit
            and ignoring (resource) clustermeter:pod_queue
          for: 15m
          labels: {severity: info}
          annotations:
            summary: The pods of {{ $labels.queue }} take 90% or more of its ResourceQuota of {{ $labels.resource }}.
            description: *jobs

        - alert: ClusterJobInadmissible
          # No other job's ending helps with these reasons.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              cluster_scheduler_job_waiting{scheduler="kueue", reason=~"exceeds_quota|flavor_mismatch|namespace_mismatch|invalid_request|queue_missing|queue_inactive"}
              or cluster_scheduler_job_waiting{scheduler="slurm", reason=~"partition_limit|not_allowed"}
              or cluster_scheduler_job_waiting{reason="too_large"}
            ) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: >-
              {{ if eq $labels.reason "too_large" -}}
              No node is large enough for a job{{ with $labels.queue }} of the queue {{ . }}{{ end }}.
              {{- else if eq $labels.scheduler "slurm" -}}
              Slurm cannot start a job of the partition {{ $labels.queue }} until it or the partition is changed ({{ $labels.reason }}).
              {{- else -}}
              Kueue cannot admit a workload{{ with $labels.queue }} of the queue {{ . }}{{ end }} until it or the queues are changed ({{ $labels.reason }}).
              {{- end }}
            description: *jobs

        - alert: ClusterFlavorOvercommitted
          # Only "info", since it is also true of a flavor that an autoscaler has yet to fill. A flavor
          # without nodes and without work is left out. ClusterGPUsStalled tells when it does harm.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              cluster_kueue_flavor_resource_quota{resource!~"hugepages-.*"} - (cluster_kueue_flavor_resource_usable - cluster_kueue_flavor_resource_outside)
              and cluster_kueue_flavor_resource_usable + cluster_kueue_flavor_resource_unusable + cluster_kueue_flavor_resource_reserved > 0
            ) > 0
          for: 30m
          labels: {severity: info}
          annotations:
            summary: The quotas of the flavor {{ $labels.pool }} promise {{ $value }} more {{ $labels.resource }} than its nodes can offer to Kueue.
            description: "To see the flavor beside its nodes, run: clustermeter-kube -kueue"

        - alert: ClusterGPUsStalled
          # A crash loop runs for moments, and would reset a "for". So this counts stalled minutes.
          expr: |
            count_over_time((
              max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, reason) (
                cluster_scheduler_resource_stalled{reason!="idle", resource=~"(?i).*(gpu|/mig-|/tpu|/neuron|/gaudi).*"}
              ) > 0
            )[30m:1m]) >= 25
          labels: {severity: warning}
          annotations:
            summary: Jobs of the queue {{ $labels.queue }} have held {{ $labels.resource }} without progress for most of half an hour.
            description: *jobs

        - alert: ClusterGPUsIdle
          # An idle workload of Kueue's is named by its pods. What waits may be a workload that has no pods yet.
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version, reason) (
              cluster_scheduler_resource_stalled{reason="idle", scheduler!="kueue"}
            ) > 0
            and ignoring (queue, scheduler) clustermeter:queue_pending > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Jobs of the queue {{ $labels.queue }} hold {{ $value }} {{ $labels.resource }} and do no work, while jobs wait for that resource.
            description: To name the idle jobs and their owners, open the exporter's page, or run its command once with -prometheus.

        - alert: ClusterRequeueStorm
          expr: sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (increase(cluster_scheduler_job_requeued_total[10m])) > 20
          labels: {severity: warning}
          annotations:
            summary: Jobs of the queue {{ $labels.queue }} keep being put back to wait.
            description: *jobs

        # Core-seconds and GPU-seconds of the runs that ended.
        - record: clustermeter:run_consumed:increase6h
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              increase(cluster_scheduler_run_resource_consumed_total{resource=~"(?i).*(gpu|/mig-|/tpu|/neuron|/gaudi).*"}[6h])
              or label_replace(increase(cluster_scheduler_run_cpu_consumed_total[6h]), "resource", "cpu", "", "")
            ) > 0
        # The series of a reason starts with its first requeues, which increase would miss. A series
        # that was only lost for a while is told apart by holding more than the queue's total gained.
        - record: clustermeter:requeues:increase6h
          expr: |
            sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              (last_over_time(cluster_scheduler_job_requeues_total[6h]) unless cluster_scheduler_job_requeues_total offset 6h)
                <= ignoring (reason) group_left () increase(cluster_scheduler_job_requeued_total[6h])
              or increase(cluster_scheduler_job_requeues_total[6h])
            ) > 0

        - alert: ClusterWorkLostToPreemption
          # A preempted job either ends as such, or goes back to a live state. The latter counts if
          # most requeues were preemptions. In Kueue, only those and failed nodes lead to "pending".
          # The whole is all that the queue consumed, since the runs that ended may be little of it.
          expr: |
            sum without (state) (
              clustermeter:run_consumed:increase6h{state="preempted"}
              or (
                (clustermeter:run_consumed:increase6h{scheduler!="kueue"} or clustermeter:run_consumed:increase6h{state="pending"})
                and ignoring (resource) group without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_scheduler_job_active)
                and ignoring (resource, state) (
                  sum without (reason) (clustermeter:requeues:increase6h{reason="preempted"})
                  > 0.5 * sum without (reason) (
                    clustermeter:requeues:increase6h{scheduler!="kueue"} or clustermeter:requeues:increase6h{reason=~"preempted|node_failures"}
                  )
                )
              )
            ) > 4 * 3600 > 0.25 * sum without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              increase(cluster_scheduler_resource_consumed_total{resource=~"(?i).*(gpu|/mig-|/tpu|/neuron|/gaudi).*"}[6h])
              or label_replace(increase(cluster_scheduler_cpu_consumed_total[6h]), "resource", "cpu", "", "")
            )
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: In 6 hours, runs of the queue {{ $labels.queue }} worth over a quarter of its {{ $labels.resource }} time were cut short, most of them by preemption.
            description: *jobs

        # The waiting jobs of each queue in which one may be waiting for room. Left out are queues whose
        # demand says nothing of what one node must have: parents, those with a job that no node could
        # ever take, those in which a running YARN application asks for containers of unknown size, and
        # Slurm's, whose jobs may span nodes.
        - record: clustermeter:queue_jobs_waiting
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (
              sum without (reason) (cluster_scheduler_job_waiting{scheduler!="slurm"})
              and ignoring (reason) cluster_scheduler_job_waiting{reason!~"(.+_)?(quota|limit|affinity)(_.+)?|max_running_apps|taint|cordoned|topology_spread|volume|host_port"} > 0
              unless cluster_scheduler_parent_cpu_pending
              unless ignoring (reason) cluster_scheduler_job_waiting{reason="too_large"} > 0
              unless sum without (reason) (cluster_scheduler_job_waiting) > ignoring (state) cluster_scheduler_job_active{scheduler="yarn", state="pending"}
            )
        - record: clustermeter:queue_demand
          expr: clustermeter:queue_pending_by_pool or (clustermeter:queue_pending > 0 unless ignoring (pool) clustermeter:queue_pending_by_pool)
        # Some job asks at least this much of the pool. It is a queue's demand there over its waiting
        # jobs, less one job for each other pool in which it has demand.
        - record: clustermeter:waiting_job_size
          expr: |
            max without (queue) (
              clustermeter:queue_demand / ignoring (pool) group_left () clamp_min(
                1 - count without (pool) (clustermeter:queue_demand) + ignoring (resource) group_left () clustermeter:queue_jobs_waiting, 1
              )
            )
        # A pool with under a tenth free is full rather than fragmented.
        - record: clustermeter:pool_spare
          expr: clustermeter:pool_free unless clustermeter:pool_free < ignoring (schedulable) 0.1 * clustermeter:pool_capacity{schedulable="true"}
        # A job without a pool may be bound to any pool that is large enough. The value is the job's
        # size. In YARN, no pool means the default partition.
        - record: clustermeter:pool_maybe_awaited
          expr: |
            (0 * sum without (schedulable) (clustermeter:pool_capacity) + ignoring (pool) group_left () clustermeter:waiting_job_size{pool="", scheduler!="yarn"})
            <= sum without (schedulable) (clustermeter:pool_capacity)

        - alert: ClusterPoolFragmented
          # The job names the pool; or only one can be meant; or all that can be meant are fragmented.
          expr: |
            (clustermeter:waiting_job_size{pool!=""} or clustermeter:waiting_job_size{scheduler="yarn"})
              > clustermeter:pool_largest_free <= clustermeter:pool_spare
            or (
              clustermeter:pool_maybe_awaited > clustermeter:pool_largest_free <= clustermeter:pool_spare
              and ignoring (pool) count without (pool) (clustermeter:pool_maybe_awaited) == 1
            )
            or count without (pool) (clustermeter:pool_maybe_awaited > clustermeter:pool_largest_free <= clustermeter:pool_spare)
              == count without (pool) (clustermeter:pool_maybe_awaited) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A job waits for more {{ $labels.resource }} than any node of {{ with $labels.pool }}the pool {{ . }}{{ else }}its pool{{ end }} has free, although a tenth of the pool is free.

        - alert: ClusterDevicesUnavailable
          expr: max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_scheduler_resource_unavailable{resource!~"hugepages-.*|_OTHER"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} {{ $labels.resource }}{{ with $labels.pool }} of the pool {{ . }}{{ end }} cannot be used, on nodes that take jobs."

    - name: clustermeter.watches
      rules:
        - alert: ClusterSubClusterDown
          expr: max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_router_down) > 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: The sub-cluster {{ $labels.subcluster }} cannot be read.

        # A sub-cluster that cannot be read at all has the alert above.
        - alert: ClusterSourceDown
          expr: |
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_source_up) == 0
            unless ignoring (source, part)
            max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_router_down) > 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "{{ or $labels.exported_job $labels.job }} cannot read the {{ $labels.part }} of {{ or $labels.subcluster $labels.source }}, so the metrics that come from there are out of date or missing."

        - alert: ClusterKubeWatchDown
          expr: max without (instance, exported_instance, pod, container, endpoint, otel_scope_name, otel_scope_version) (cluster_kube_watch_up) == 0
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: "{{ or $labels.exported_job $labels.job }} cannot watch {{ $labels.resource }}, so its metrics are out of date."

        - alert: ClusterWatchGone
          # Every live process exports cluster.instrumentation.ignored. One that still does has
          # removed its sub-clusters on purpose.
          expr: |
            group by (job, exported_job, namespace) (
              last_over_time({__name__=~"cluster_router_up|cluster_kube_watch_up|cluster_source_up"}[1h])
              unless on (job, exported_job, instance, exported_instance) cluster_instrumentation_ignored_total
            )
            unless on (job, exported_job, namespace) {__name__=~"cluster_router_up|cluster_kube_watch_up|cluster_source_up"}
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No process of {{ or $labels.exported_job $labels.job }} reports that it watches its cluster any more.

    - name: clustermeter.instrumentation
      rules:
        - alert: ClusterInvalidEvents
          expr: sum by (job, exported_job, namespace, set, cause) (increase(cluster_instrumentation_ignored_total[10m])) > 0
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "{{ or $labels.exported_job $labels.job }} keeps making {{ $labels.set }} calls that are ignored as {{ $labels.cause }}."

        - alert: ClusterSeriesLimitReached
          expr: max by (job, exported_job, namespace, set, attribute) (cluster_instrumentation_folded) > 0
          for: 15m
          labels: {severity: info}
          annotations:
            summary: "{{ or $labels.exported_job $labels.job }} counts values under _OTHER; raise its series limit."
