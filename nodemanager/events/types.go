package events

// ContainerManager is the type of an event for the container manager, from the node's status updater.
type ContainerManager string

// The types of the family container_manager.
const (
	ContainerManagerFinishApps       ContainerManager = "FINISH_APPS"
	ContainerManagerFinishContainers ContainerManager = "FINISH_CONTAINERS"
	ContainerManagerUpdateContainers ContainerManager = "UPDATE_CONTAINERS"
	ContainerManagerSignalContainers ContainerManager = "SIGNAL_CONTAINERS"
)

var containerManagerTypes = []ContainerManager{
	ContainerManagerFinishApps, ContainerManagerFinishContainers, ContainerManagerUpdateContainers,
	ContainerManagerSignalContainers,
}

// Container is the type of an event for one container's state machine.
type Container string

// The types of the family container.
const (
	ContainerInitContainer          Container = "INIT_CONTAINER"
	ContainerKillContainer          Container = "KILL_CONTAINER"
	ContainerUpdateDiagnosticsMsg   Container = "UPDATE_DIAGNOSTICS_MSG"
	ContainerDone                   Container = "CONTAINER_DONE"
	ContainerReinitializeContainer  Container = "REINITIALIZE_CONTAINER"
	ContainerRollbackReinit         Container = "ROLLBACK_REINIT"
	ContainerPauseContainer         Container = "PAUSE_CONTAINER"
	ContainerResumeContainer        Container = "RESUME_CONTAINER"
	ContainerUpdateContainerToken   Container = "UPDATE_CONTAINER_TOKEN"
	ContainerInited                 Container = "CONTAINER_INITED"
	ContainerResourceLocalized      Container = "RESOURCE_LOCALIZED"
	ContainerResourceFailed         Container = "RESOURCE_FAILED"
	ContainerResourcesCleanedup     Container = "CONTAINER_RESOURCES_CLEANEDUP"
	ContainerLaunched               Container = "CONTAINER_LAUNCHED"
	ContainerExitedWithSuccess      Container = "CONTAINER_EXITED_WITH_SUCCESS"
	ContainerExitedWithFailure      Container = "CONTAINER_EXITED_WITH_FAILURE"
	ContainerKilledOnRequest        Container = "CONTAINER_KILLED_ON_REQUEST"
	ContainerPaused                 Container = "CONTAINER_PAUSED"
	ContainerResumed                Container = "CONTAINER_RESUMED"
	ContainerTokenUpdated           Container = "CONTAINER_TOKEN_UPDATED"
	ContainerRecoverPausedContainer Container = "RECOVER_PAUSED_CONTAINER"
)

var containerTypes = []Container{
	ContainerInitContainer, ContainerKillContainer, ContainerUpdateDiagnosticsMsg, ContainerDone,
	ContainerReinitializeContainer, ContainerRollbackReinit, ContainerPauseContainer, ContainerResumeContainer,
	ContainerUpdateContainerToken, ContainerInited, ContainerResourceLocalized, ContainerResourceFailed,
	ContainerResourcesCleanedup, ContainerLaunched, ContainerExitedWithSuccess, ContainerExitedWithFailure,
	ContainerKilledOnRequest, ContainerPaused, ContainerResumed, ContainerTokenUpdated,
	ContainerRecoverPausedContainer,
}

// Localization is the type of an event for the service that fetches and cleans up files.
type Localization string

// The types of the family localization.
const (
	LocalizationInitApplicationResources    Localization = "INIT_APPLICATION_RESOURCES"
	LocalizationLocalizeContainerResources  Localization = "LOCALIZE_CONTAINER_RESOURCES"
	LocalizationCacheCleanup                Localization = "CACHE_CLEANUP"
	LocalizationCleanupContainerResources   Localization = "CLEANUP_CONTAINER_RESOURCES"
	LocalizationDestroyApplicationResources Localization = "DESTROY_APPLICATION_RESOURCES"
	LocalizationContainerResourcesLocalized Localization = "CONTAINER_RESOURCES_LOCALIZED"
)

var localizationTypes = []Localization{
	LocalizationInitApplicationResources, LocalizationLocalizeContainerResources, LocalizationCacheCleanup,
	LocalizationCleanupContainerResources, LocalizationDestroyApplicationResources,
	LocalizationContainerResourcesLocalized,
}

// Application is the type of an event for one application's state machine.
type Application string

// The types of the family application.
const (
	ApplicationInitApplication     Application = "INIT_APPLICATION"
	ApplicationInitContainer       Application = "INIT_CONTAINER"
	ApplicationFinishApplication   Application = "FINISH_APPLICATION"
	ApplicationInited              Application = "APPLICATION_INITED"
	ApplicationResourcesCleanedup  Application = "APPLICATION_RESOURCES_CLEANEDUP"
	ApplicationContainerFinished   Application = "APPLICATION_CONTAINER_FINISHED"
	ApplicationLogHandlingInited   Application = "APPLICATION_LOG_HANDLING_INITED"
	ApplicationLogHandlingFinished Application = "APPLICATION_LOG_HANDLING_FINISHED"
	ApplicationLogHandlingFailed   Application = "APPLICATION_LOG_HANDLING_FAILED"
)

var applicationTypes = []Application{
	ApplicationInitApplication, ApplicationInitContainer, ApplicationFinishApplication, ApplicationInited,
	ApplicationResourcesCleanedup, ApplicationContainerFinished, ApplicationLogHandlingInited,
	ApplicationLogHandlingFinished, ApplicationLogHandlingFailed,
}

// Launcher is the type of an event for the launcher of containers' processes.
type Launcher string

// The types of the family launcher.
const (
	LauncherLaunchContainer           Launcher = "LAUNCH_CONTAINER"
	LauncherRelaunchContainer         Launcher = "RELAUNCH_CONTAINER"
	LauncherRecoverContainer          Launcher = "RECOVER_CONTAINER"
	LauncherCleanupContainer          Launcher = "CLEANUP_CONTAINER"
	LauncherCleanupContainerForReinit Launcher = "CLEANUP_CONTAINER_FOR_REINIT"
	LauncherSignalContainer           Launcher = "SIGNAL_CONTAINER"
	LauncherPauseContainer            Launcher = "PAUSE_CONTAINER"
	LauncherResumeContainer           Launcher = "RESUME_CONTAINER"
	LauncherRecoverPausedContainer    Launcher = "RECOVER_PAUSED_CONTAINER"
)

var launcherTypes = []Launcher{
	LauncherLaunchContainer, LauncherRelaunchContainer, LauncherRecoverContainer, LauncherCleanupContainer,
	LauncherCleanupContainerForReinit, LauncherSignalContainer, LauncherPauseContainer, LauncherResumeContainer,
	LauncherRecoverPausedContainer,
}

// Scheduler is the type of an event for the node's own queue of containers.
type Scheduler string

// The types of the family scheduler.
const (
	SchedulerScheduleContainer    Scheduler = "SCHEDULE_CONTAINER"
	SchedulerContainerCompleted   Scheduler = "CONTAINER_COMPLETED"
	SchedulerUpdateContainer      Scheduler = "UPDATE_CONTAINER"
	SchedulerShedQueuedContainers Scheduler = "SHED_QUEUED_CONTAINERS"
	SchedulerContainerPaused      Scheduler = "CONTAINER_PAUSED"
	SchedulerRecoveryCompleted    Scheduler = "RECOVERY_COMPLETED"
)

var schedulerTypes = []Scheduler{
	SchedulerScheduleContainer, SchedulerContainerCompleted, SchedulerUpdateContainer,
	SchedulerShedQueuedContainers, SchedulerContainerPaused, SchedulerRecoveryCompleted,
}

// Monitor is the type of an event for the monitor of containers' resource use.
type Monitor string

// The types of the family monitor.
const (
	MonitorStartMonitoringContainer          Monitor = "START_MONITORING_CONTAINER"
	MonitorStopMonitoringContainer           Monitor = "STOP_MONITORING_CONTAINER"
	MonitorChangeMonitoringContainerResource Monitor = "CHANGE_MONITORING_CONTAINER_RESOURCE"
)

var monitorTypes = []Monitor{
	MonitorStartMonitoringContainer, MonitorStopMonitoringContainer, MonitorChangeMonitoringContainerResource,
}

// AuxServices is the type of an event for the auxiliary services, such as the shuffle.
type AuxServices string

// The types of the family aux_services.
const (
	AuxServicesApplicationInit AuxServices = "APPLICATION_INIT"
	AuxServicesApplicationStop AuxServices = "APPLICATION_STOP"
	AuxServicesContainerInit   AuxServices = "CONTAINER_INIT"
	AuxServicesContainerStop   AuxServices = "CONTAINER_STOP"
)

var auxServicesTypes = []AuxServices{
	AuxServicesApplicationInit, AuxServicesApplicationStop, AuxServicesContainerInit, AuxServicesContainerStop,
}

// Localizer is the type of an event for a running localizer.
type Localizer string

// The types of the family localizer.
const (
	LocalizerRequestResourceLocalization Localizer = "REQUEST_RESOURCE_LOCALIZATION"
)

var localizerTypes = []Localizer{LocalizerRequestResourceLocalization}
