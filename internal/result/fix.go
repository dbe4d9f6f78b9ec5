package result

// Repair is what the search for a fix found for a broken strategy.
type Repair struct {
	Fixes []Fix `json:"fixes"` // the best first
	// Tried holds the changes that were tried and are not offered.
	Tried []Attempt `json:"tried"`
	// NoFix says why there is no fix, when there is none.
	NoFix string `json:"no_fix,omitempty"`
}

// Fix is a change that check found safe, and that does what the original does
// when the workers run one after another.
type Fix struct {
	Kind     FixKind `json:"kind"`
	Text     string  `json:"text"` // what to do
	Why      string  `json:"why"`
	Strategy string  `json:"strategy"` // its name in the file that --write saves
	// Source is the "file:line" of the first statement that it changes, if that is known.
	Source  string   `json:"source,omitempty"`
	Diff    []string `json:"diff"`    // each line starts with a space, + or -, or with @ for a heading
	Workers []int    `json:"workers"` // the numbers of workers with which it is safe
	// PerSecond is how many sessions ended in a second of load, if that could be measured.
	PerSecond float64    `json:"per_second,omitempty"`
	Spellings []Spelling `json:"spellings"`
	// Checked is the result of its last search.
	Checked Result `json:"-"`
}

// FixKind is the means by which a fix works.
type FixKind string

// The kinds of fix.
const (
	RowLock         FixKind = "row-lock"
	Transaction     FixKind = "transaction"
	LockOrder       FixKind = "lock-order"
	Atomic          FixKind = "atomic"
	Constraint      FixKind = "constraint"
	Snapshot        FixKind = "snapshot"
	Retrying        FixKind = "retry"
	Advisory        FixKind = "advisory"
	SerializableFix FixKind = "serializable"
)

// Spelling is one part of a fix, as each framework writes it.
type Spelling struct {
	Laravel string `json:"laravel"`
	Rails   string `json:"rails"`
	Django  string `json:"django"`
}

// Attempt is a change that is no fix.
type Attempt struct {
	Kind    FixKind `json:"kind"`
	Text    string  `json:"text"`
	Outcome string  `json:"outcome"`
}
