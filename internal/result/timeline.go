package result

import "slices"

// Timeline is one schedule as it ran. It holds no process ids or durations, so
// the same schedule gives the same timeline.
type Timeline struct {
	Schedule string `json:"schedule"`
	// Command replays the schedule, ready to paste.
	Command string `json:"replay,omitempty"`
	Seed    uint64 `json:"seed"`
	// Names holds what each worker is called, such as "buyer 1", from worker 1 on.
	Names []string `json:"names"`
	// Opening holds, for each worker, what it did before its first step.
	Opening [][]Note `json:"-"`
	Steps   []Step   `json:"steps"`
	// Serial means that no two workers overlapped: a failure needs no concurrency.
	Serial bool `json:"serial"`
	// Gap points at the stale read behind a failure, where one can be shown to cause it.
	Gap *Gap `json:"gap,omitempty"`
}

// Gap is a read that another worker's commit made out of date. It has been shown
// to matter: with the commit before the read, there is no violation.
type Gap struct {
	Text   string `json:"text"`   // "buyer 2 read stock = 1 before buyer 1 committed"
	Read   int    `json:"read"`   // index into Steps
	Commit int    `json:"commit"` // index into Steps
	// Reversed is the schedule, with the commit before the read, that ran without a violation.
	Reversed string `json:"reversed,omitempty"`
	// Columns names those that the read would then have found changed.
	Columns []string `json:"-"`
}

// StepKind says what a step did.
type StepKind string

// The kinds of step.
const (
	Statement StepKind = "statement"
	Commit    StepKind = "commit" // the held commit of an autocommit statement
	Resume    StepKind = "resume" // a paused statement carries on
	Crash     StepKind = "crash"  // the worker's connection drops
)

// Unfinished is the EndedAt of a step that was still waiting when the timeline ended.
const Unfinished = -1

// Step is one thing that a worker sent, with what came of it.
type Step struct {
	Worker int      `json:"worker"`
	Kind   StepKind `json:"kind"`
	SQL    string   `json:"sql"`            // with its real values
	Line   int      `json:"line,omitempty"` // in the race file
	// Source is the "file:line" of the race file, or of the program where its SQL comments give one.
	Source string `json:"source,omitempty"`

	// WaitedFor lists the workers whose locks it waited for, in the order met.
	WaitedFor []int `json:"waited_for"`
	// EndedAt is the index of the step during which the answer came: its own,
	// unless it waited.
	EndedAt int `json:"ended_at"`
	// Paused says where the statement was stopped part-way, such as "after row 1
	// of totals". Its answer then belongs to the worker's Resume step.
	Paused string `json:"paused,omitempty"`
	// Held means that the statement's own commit is left for a later step.
	Held bool `json:"held,omitempty"`

	Tag      string `json:"tag,omitempty"` // such as "UPDATE 1"
	Rows     []Row  `json:"rows"`          // the first few
	RowCount int64  `json:"row_count"`     // rows returned or changed
	SQLState string `json:"sqlstate"`      // empty on success
	Error    string `json:"error,omitempty"`
	// Cycle is set on the victim of a deadlock. It starts with the victim; each
	// worker waits for the next, and the last for the first.
	Cycle []int `json:"cycle,omitempty"`

	// Incidental means that the step is on rows that no other worker touches, and
	// explains nothing about the verdict.
	Incidental bool `json:"-"`

	// Notes is what the application did once it had the answer.
	Notes []Note `json:"notes,omitempty"`
}

// Has reports whether the step has a note of one of the kinds.
func (s Step) Has(kinds ...NoteKind) bool {
	return slices.ContainsFunc(s.Notes, func(note Note) bool { return slices.Contains(kinds, note.Kind) })
}

// Note is something that a worker did outside the database.
type Note struct {
	Kind NoteKind `json:"kind"`
	Text string   `json:"text"` // whole and ready to show, such as "if stock (1) > 0: yes"
}

// NoteKind says what a note is about.
type NoteKind string

// The kinds of note.
const (
	Decision NoteKind = "if"
	Assign   NoteKind = "set"
	Sleep    NoteKind = "sleep"
	Effect   NoteKind = "effect"
	Retry    NoteKind = "retry"
	Catch    NoteKind = "catch"
	Fail     NoteKind = "fail"
)
