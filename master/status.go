package master

import "github.com/clustermeter/clustermeter/internal/enum"

// A Status is a task's new state. Source and Reason are optional, and are
// counted with a terminal state only.
type Status struct {
	State  TaskState
	Source Source
	Reason Reason
}

func (s *Status) valid() bool {
	return s.State > 0 && s.State < taskStates && s.Source >= 0 && s.Source < sources
}

// reason returns the reason as it is exported.
func (s *Status) reason() string {
	if s.Reason == "" {
		return enum.Unspecified
	}
	return string(s.Reason)
}

// TaskState is one of Mesos' task states. The numbers are not those of Mesos.
type TaskState int

// The states of a task. Those from TaskFinished on are terminal.
const (
	TaskStaging TaskState = iota + 1
	TaskStarting
	TaskRunning
	TaskKilling
	TaskUnreachable // it holds no resources until it is in another state
	TaskUnknown

	TaskFinished
	TaskFailed
	TaskKilled
	TaskLost
	TaskError
	TaskDropped
	TaskGone
	TaskGoneByOperator

	taskStates = iota + 1
)

var (
	taskStateNames = enum.Names[TaskState]{
		TaskStaging: "staging", TaskStarting: "starting", TaskRunning: "running", TaskKilling: "killing",
		TaskUnreachable: "unreachable", TaskUnknown: "unknown",
		TaskFinished: "finished", TaskFailed: "failed", TaskKilled: "killed", TaskLost: "lost", TaskError: "error",
		TaskDropped: "dropped", TaskGone: "gone", TaskGoneByOperator: "gone_by_operator",
	}
	activeTaskStates   = taskStateNames.Where(TaskState.active)
	terminalTaskStates = taskStateNames.Where(TaskState.Terminal)
)

// String returns the state as it is exported.
func (s TaskState) String() string { return taskStateNames.Of(s) }

// Terminal reports whether the state ends a task.
func (s TaskState) Terminal() bool { return s >= TaskFinished && s < taskStates }

func (s TaskState) active() bool { return s > 0 && s < TaskFinished }

// Source is who decided on a task's status.
type Source int

// The sources of a status.
const (
	SourceMaster Source = iota + 1
	SourceAgent
	SourceExecutor

	sources = iota + 1
)

var sourceNames = enum.Names[Source]{SourceMaster: "master", SourceAgent: "agent", SourceExecutor: "executor"}

// String returns the source as it is exported.
func (s Source) String() string { return sourceNames.Of(s) }
