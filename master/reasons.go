package master

// Reason is why a task changed its state. A host may add reasons of its own,
// in lower snake_case; they fall under the series limit.
type Reason string

// Mesos' reasons, with "agent" for "slave".
const (
	ReasonAgentDisconnected             Reason = "agent_disconnected"
	ReasonAgentDraining                 Reason = "agent_draining"
	ReasonAgentRemoved                  Reason = "agent_removed"
	ReasonAgentRemovedByOperator        Reason = "agent_removed_by_operator"
	ReasonAgentReregistered             Reason = "agent_reregistered"
	ReasonAgentRestarted                Reason = "agent_restarted"
	ReasonAgentUnknown                  Reason = "agent_unknown"
	ReasonCommandExecutorFailed         Reason = "command_executor_failed"
	ReasonContainerLaunchFailed         Reason = "container_launch_failed"
	ReasonContainerLimitation           Reason = "container_limitation"
	ReasonContainerLimitationDisk       Reason = "container_limitation_disk"
	ReasonContainerLimitationMemory     Reason = "container_limitation_memory"
	ReasonContainerPreempted            Reason = "container_preempted"
	ReasonContainerUpdateFailed         Reason = "container_update_failed"
	ReasonExecutorRegistrationTimeout   Reason = "executor_registration_timeout"
	ReasonExecutorReregistrationTimeout Reason = "executor_reregistration_timeout"
	ReasonExecutorTerminated            Reason = "executor_terminated"
	ReasonExecutorUnregistered          Reason = "executor_unregistered"
	ReasonFrameworkRemoved              Reason = "framework_removed"
	ReasonGCError                       Reason = "gc_error"
	ReasonInvalidFrameworkID            Reason = "invalid_frameworkid"
	ReasonInvalidOffers                 Reason = "invalid_offers"
	ReasonIOSwitchboardExited           Reason = "io_switchboard_exited"
	ReasonMasterDisconnected            Reason = "master_disconnected"
	ReasonMaxCompletionTimeReached      Reason = "max_completion_time_reached"
	ReasonReconciliation                Reason = "reconciliation"
	ReasonResourcesUnknown              Reason = "resources_unknown"
	ReasonTaskCheckStatusUpdated        Reason = "task_check_status_updated"
	ReasonTaskGroupInvalid              Reason = "task_group_invalid"
	ReasonTaskGroupUnauthorized         Reason = "task_group_unauthorized"
	ReasonTaskHealthCheckStatusUpdated  Reason = "task_health_check_status_updated"
	ReasonTaskInvalid                   Reason = "task_invalid"
	ReasonTaskKilledDuringLaunch        Reason = "task_killed_during_launch"
	ReasonTaskUnauthorized              Reason = "task_unauthorized"
	ReasonTaskUnknown                   Reason = "task_unknown"
)
