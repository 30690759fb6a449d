package master

import (
	"time"

	"github.com/clustermeter/clustermeter/internal/enum"
)

// A Snapshot is the figures of a [Master] at one instant.
type Snapshot struct {
	Uptime  time.Duration // since New
	Elected bool

	Levels
	LevelsUnknown bool // the host's function failed, and Levels is empty
	HasDisk       bool // disk has been other than 0, so it is exported

	QueueLengths map[EventType]int64 // without a type whose function failed
	Subscribers  int64

	TasksEnded      map[TaskState]int64
	Terminations    map[TaskState]map[Source]map[Reason]int64 // TasksEnded in detail; no reason is ""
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

// A PrincipalSnapshot is the figures of the frameworks of one principal.
type PrincipalSnapshot struct {
	Frameworks          int64 // 0 for a principal that has ended and lingers
	Received, Processed int64 // messages
}

func (s *state) snapshot() Snapshot {
	levels, known := s.readLevels()
	snapshot := Snapshot{
		Uptime:  time.Since(s.started),
		Elected: s.elected.Load(),

		Levels:        levels,
		LevelsUnknown: !known,
		HasDisk:       s.book.HasDisk(),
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
	principals := make(map[string]PrincipalSnapshot, s.principals.Len())
	for p := range s.principals.All(s.Collecting()) {
		principals[p.Name] = PrincipalSnapshot{p.Levels, p.Counts[received], p.Counts[processed]}
	}
	return principals
}

func (s *state) readTerminations() (map[TaskState]int64, map[TaskState]map[Source]map[Reason]int64) {
	ended, detail := map[TaskState]int64{}, map[TaskState]map[Source]map[Reason]int64{}
	for _, state := range terminalTaskStates {
		ended[state], detail[state] = 0, map[Source]map[Reason]int64{}
		for source := range Source(sources) {
			counts := &s.terminations[state][source]
			if counts.Len() == 0 {
				continue
			}
			reasons := make(map[Reason]int64, counts.Len())
			for reason, n := range counts.All() {
				if reason == enum.Unspecified {
					reason = ""
				}
				reasons[Reason(reason)] = *n
				ended[state] += *n
			}
			detail[state][source] = reasons
		}
	}
	return ended, detail
}
