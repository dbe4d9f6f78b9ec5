// Package result is what racedemo found, as plain data. The engine fills it in,
// and the renderers draw it as text, JSON or HTML.
package result

// Mode is the way a race was run.
type Mode string

// The modes.
const (
	Run    Mode = "run"
	Check  Mode = "check"
	Scan   Mode = "scan"
	Replay Mode = "replay"
	Bench  Mode = "bench"
)

// Verdict is what the database showed about one strategy.
type Verdict string

// The verdicts.
const (
	Broken       Verdict = "broken"       // a violation happened
	Held         Verdict = "held"         // a free run or a replay saw none, which proves nothing
	Safe         Verdict = "safe"         // a finished search saw none
	Inconclusive Verdict = "inconclusive" // the run or the search could not finish
)

// Report holds the results for one race.
type Report struct {
	Race    string   `json:"race"` // a scenario's name or a file's path, as typed
	Title   string   `json:"title,omitempty"`
	Mode    Mode     `json:"mode"`
	Server  string   `json:"server"`          // the PostgreSQL version
	Params  Row      `json:"params"`          // the values in force
	Notes   []string `json:"notes,omitempty"` // what a reader must know about the conditions
	Results []Result `json:"results"`
	// Tasks lists what a scan paired.
	Tasks []Task `json:"tasks,omitempty"`
	// Next is a command worth trying next, ready to paste.
	Next string `json:"next,omitempty"`
	// Program is the command line of what stood in for the sessions, if anything did.
	Program string `json:"program,omitempty"`
	// Duration is how many seconds a bench measured each result for.
	Duration float64 `json:"duration,omitempty"`
	// Grade is set when the report is about an answer to an exercise.
	Grade *Grade `json:"-"`
}

// Result is the outcome for one strategy at one isolation level and number of workers.
type Result struct {
	Strategy string `json:"strategy"`
	// About is the comment under the strategy. Its first paragraph says why it
	// fails or holds; later ones are the rest of the lesson.
	About      string      `json:"-"`
	Isolation  Isolation   `json:"isolation"`
	Workers    int         `json:"workers"`
	Verdict    Verdict     `json:"verdict"`
	Expect     Verdict     `json:"expect,omitempty"`
	Reason     string      `json:"reason,omitempty"` // why it is inconclusive, or what besides its load found a bench broken
	Seconds    float64     `json:"seconds"`
	Show       Row         `json:"show"`
	Violations []Violation `json:"violations"`
	Source     string      `json:"-"` // the strategy's "file:line"
	Position   int         `json:"-"` // the strategy's place in its file, from 0
	// Levels lists the workers' isolation levels, weakest first, if any sets another than Isolation.
	Levels []Isolation `json:"levels,omitempty"`
	// Example is a schedule of a safe strategy in which the workers get in each other's way.
	Example *Timeline `json:"example,omitempty"`

	*Pairing  // a scan, or one of its pairs
	*Load     // a free run or a bench
	*Speed    // a bench
	*Coverage // a check
	*Repair   // a check that broke, after a search for a fix
	*Timeline // a replay, or a check that broke
}

// Violation is one way in which a strategy broke.
type Violation struct {
	Kind     ViolationKind `json:"kind"`
	Text     string        `json:"text"`
	Rows     []Row         `json:"rows"`                // the evidence for a rule
	MoreRows bool          `json:"more_rows,omitempty"` // Rows was cut short
	SQLState string        `json:"sqlstate,omitempty"`
	Workers  []int         `json:"workers,omitempty"` // the first few that it happened to
	Count    int           `json:"count,omitempty"`   // how many it happened to
	Output   string        `json:"output,omitempty"`  // the end of a failed program's error output
	Source   string        `json:"source,omitempty"`  // the "file:line" of its rule or statement

	*Difference // an anomaly
}

// ViolationKind tells the causes of a broken verdict apart.
type ViolationKind string

// The kinds of violation.
const (
	RuleBroken ViolationKind = "never"   // a @never query returned rows
	Failed     ViolationKind = "fail"    // a session reached \fail, or a program failed
	Unhandled  ViolationKind = "error"   // an SQL error was neither retried nor caught
	Anomaly    ViolationKind = "anomaly" // no serial order of the workers leaves this outcome
	Stuck      ViolationKind = "stuck"   // a worker waits or polls for ever
)

// Load counts what happened while workers ran freely.
type Load struct {
	Retries     int `json:"retries"`
	Deadlocks   int `json:"deadlocks"`
	Errors      int `json:"errors"`      // SQL errors that nothing retried or caught
	Connections int `json:"connections"` // fewer than the workers when they had to queue
	// Spans are the statements of the first workers of a free run, for drawing.
	Spans []Span `json:"-"`
}

// Span is a stretch of one worker's time, in seconds since all were released.
type Span struct {
	Worker     int
	Start, End float64
	SQL        string // empty for application work
	SQLState   string
}

// Speed is what sustained load measured. Latency is that of a whole session, retries included.
type Speed struct {
	Sessions  int     `json:"sessions"`
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P95       float64 `json:"p95_ms"`
	P99       float64 `json:"p99_ms"`
	// Slowest and Fastest are the rates of the worst and the best fifth of the time.
	Slowest float64 `json:"slowest_per_second"`
	Fastest float64 `json:"fastest_per_second"`
}

// Coverage is how much a search tried.
type Coverage struct {
	Schedules int `json:"schedules"`
	Crashes   int `json:"crash_points,omitempty"` // places where a worker was killed
	Pauses    int `json:"pause_points,omitempty"` // places where a statement was paused part-way
	Timeouts  int `json:"timeouts,omitempty"`     // waits that were ended by the worker's own timeout
	Seeds     int `json:"seeds,omitempty"`        // set when a session draws random numbers
	// Unseeded names a random function that no seed controls, if the outcome depends on it.
	Unseeded string `json:"unseeded,omitempty"`
}

// Surprise reports whether the result should fail a build: it is broken without
// being marked so, or a check at READ COMMITTED cleared what is marked broken.
func (r Result) Surprise() bool {
	if r.Expect == Broken {
		return r.Verdict == Safe && r.Isolation == ReadCommitted
	}
	return r.Verdict == Broken
}
