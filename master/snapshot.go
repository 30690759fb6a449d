package master

import (
	"time"

	"github.com/clustermeter/clustermeter/internal/enum"
)

// A Snapshot holds the values of a [Master] at one instant.
type Snapshot struct {
	Uptime  time.Duration // since New
	Elected bool

	Levels
	LevelsUnknown bool // the host's function failed, and Levels is empty
	HasDisk       bool // disk is exported, since it has been above 0

	QueueLengths map[EventType]int64 // without a type whose function failed
	Subscribers  int64

	TasksEnded      map[TaskState]int64
	Terminations    []Termination // TasksEnded in detail
	OperationsEnded map[OperationType]map[OperationState]int64

	Messages, ValidMessages, InvalidMessages map[MessageType]int64

	DroppedMessages int64
	HTTPCacheHits   int64
	Principals      map[string]PrincipalSnapshot

	AgentsRegistered, AgentsReturned int64

	AgentsRemoved        map[Removal]int64
	AgentsMissedRecovery int64 // a part of AgentsRemoved
	ShutdownsScheduled   int64
	ShutdownsResolved    map[ShutdownOutcome]int64
}

// A Termination is the number of tasks that ended with one status.
type Termination struct {
	Status
	Count int64
}

// A PrincipalSnapshot holds the values of the frameworks of one principal.
type PrincipalSnapshot struct {
	Frameworks          int64 // 0 for a principal that has ended and lingers
	Received, Processed int64 // messages
}

func (s *state) settle() {
	s.holdHostLevels()
	s.inventory.Unfold()
	s.principals.Rename(s.principals.Names, nil)
}

func (s *state) snapshot() Snapshot {
	levels, known := s.readLevels()
	snapshot := Snapshot{
		Uptime:  time.Since(s.started),
		Elected: s.elected.Load(),

		Levels:        levels,
		LevelsUnknown: !known,
		HasDisk:       s.inventory.ResourceNames().HasDisk,
		QueueLengths:  s.readQueueLengths(),
		Subscribers:   s.subscribers,

		OperationsEnded: operationCounts(terminalOperationStates, &s.operationsEnded),

		Messages:        loadMessages(messageTypeNames.All(), &s.messages),
		ValidMessages:   loadMessages(validatedTypes, &s.valid),
		InvalidMessages: loadMessages(validatedTypes, &s.invalid),
		DroppedMessages: s.dropped.Load(),
		HTTPCacheHits:   s.httpCacheHits.Load(),
		Principals:      s.readPrincipals(),

		AgentsRegistered:     s.agentCounts.registered,
		AgentsReturned:       s.agentCounts.returned,
		AgentsRemoved:        enum.Counts(allRemovals, s.agentCounts.removed[:]),
		AgentsMissedRecovery: s.agentCounts.missedRecovery,
		ShutdownsScheduled:   s.agentCounts.scheduled,
		ShutdownsResolved:    enum.Counts(shutdownOutcomeNames.All(), s.agentCounts.resolved[:]),
	}
	snapshot.TasksEnded, snapshot.Terminations = s.readTerminations()
	return snapshot
}

func (s *state) readQueueLengths() map[EventType]int64 {
	lengths := map[EventType]int64{}
	for _, t := range eventTypeNames.All() {
		if f := s.hostQueues[t]; f == nil {
			lengths[t] = 0
		} else if n, ok := f.Value(); ok {
			lengths[t] = n
		}
	}
	return lengths
}

func (s *state) readPrincipals() map[string]PrincipalSnapshot {
	names := s.principals.Names
	principals := make(map[string]PrincipalSnapshot, names.Len())
	for name := range names.All {
		principals[name.Value] = PrincipalSnapshot{Received: name.Counts[received], Processed: name.Counts[processed]}
	}
	for member := range s.principals.All {
		p := principals[member.Name.Value]
		p.Frameworks += member.Refs
		principals[member.Name.Value] = p
	}
	return principals
}

func (s *state) readTerminations() (map[TaskState]int64, []Termination) {
	size := 0
	for _, state := range terminalTaskStates {
		for source := range sources {
			size += s.terminations[state][source].Len()
		}
	}
	ended, detail := [taskStates]int64{}, make([]Termination, 0, size)
	for _, state := range terminalTaskStates {
		for source := range sources {
			for name := range s.terminations[state][source].All {
				reason := name.Value
				if reason == enum.Unspecified {
					reason = ""
				}
				n := name.Counts.Load()
				ended[state], detail = ended[state]+n, append(detail, Termination{Status{state, Source(source), Reason(reason)}, n})
			}
		}
	}
	return enum.Counts(terminalTaskStates, ended[:]), detail
}
