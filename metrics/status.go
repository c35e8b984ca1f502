package metrics

import (
	"cmp"
	"time"
)

// A Checkpoint is how far a replay has got.
type Checkpoint struct {
	File       string
	FileNumber uint64
	Offset     int64
	GTIDs      string
	EventTime  time.Time
	DoneBytes  int64
	PendingXA  int
	OldestXA   time.Time // when it was prepared
}

// Phase is where a run is in its life.
type Phase string

// The phases.
const (
	Starting Phase = "starting"
	Running  Phase = "running"
	Done     Phase = "done"
	Stopped  Phase = "stopped" // by an error or a signal
)

type state struct {
	phase                      Phase
	checkpoint                 Checkpoint
	counts                     Counts
	sourceBytes                int64
	began                      time.Time
	beganAtBytes               int64
	lastProgress               time.Time
	kafkaUp                    bool
	waitingFor                 string // from Kafka
	sourceWait, sourceWaitText string
	lastError                  string
}

func (m *Metrics) update(change func(*state)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change(&m.state)
}

// Found records the size of the archive.
func (m *Metrics) Found(sourceBytes int64) {
	m.update(func(s *state) {
		if s.sourceBytes = sourceBytes; s.lastProgress.IsZero() {
			s.lastProgress = m.now()
		}
	})
}

// Resumed records where reading starts, at first or after a recovery.
func (m *Metrics) Resumed(at *Checkpoint) {
	m.update(func(s *state) {
		if s.phase, s.checkpoint = Running, *at; s.began.IsZero() {
			s.began, s.beganAtBytes = m.now(), at.DoneBytes
		}
	})
}

// Waiting records what the reader waits for, as a label and in words. Both are empty once it reads again.
func (m *Metrics) Waiting(reason, text string) {
	m.update(func(s *state) { s.sourceWait, s.sourceWaitText = reason, text })
}

// Ended records the run's last phase.
func (m *Metrics) Ended(phase Phase) { m.update(func(s *state) { s.phase = phase }) }

// Status is what /status serves.
type Status struct {
	Phase     Phase     `json:"phase"`
	File      string    `json:"file"`
	Offset    int64     `json:"offset"`
	GTIDs     string    `json:"gtids"`
	EventTime time.Time `json:"event_time,omitzero"`

	SourceBytes    int64    `json:"source_bytes"`
	DoneBytes      int64    `json:"done_bytes"`
	ShareDone      float64  `json:"share_done"`
	BytesPerSecond float64  `json:"bytes_per_second"`
	SecondsLeft    *float64 `json:"seconds_left"` // nil until there is a rate

	Transactions int64  `json:"transactions"`
	Rows         int64  `json:"rows"`
	Records      int64  `json:"records"`
	PendingXA    int    `json:"xa_pending"`
	WaitingFor   string `json:"waiting_for,omitempty"`
	LastError    string `json:"last_error,omitempty"`
}

// Status returns the state of the replay now.
func (m *Metrics) Status() Status {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s, at := &m.state, &m.state.checkpoint
	status := Status{
		Phase: cmp.Or(s.phase, Starting), File: at.File, Offset: at.Offset, GTIDs: at.GTIDs, EventTime: at.EventTime,
		SourceBytes: s.sourceBytes, DoneBytes: at.DoneBytes, Transactions: s.counts.Published, Rows: s.counts.Rows(), Records: s.counts.Records,
		PendingXA: at.PendingXA, WaitingFor: cmp.Or(s.waitingFor, s.sourceWaitText), LastError: s.lastError,
	}
	if s.sourceBytes > 0 {
		status.ShareDone = min(float64(at.DoneBytes)/float64(s.sourceBytes), 1)
	}
	if done, took := at.DoneBytes-s.beganAtBytes, m.now().Sub(s.began); done > 0 && took > 0 {
		status.BytesPerSecond = float64(done) / took.Seconds()
		status.SecondsLeft = new(float64(max(s.sourceBytes-at.DoneBytes, 0)) / status.BytesPerSecond)
	}
	return status
}
