package words

import "fmt"

// Together is what a worker does at a mark that releases two.
func Together(other string) string { return "sent at the same moment as " + other + "'s" }

// BlindSpot is why the search could not step through a statement.
type BlindSpot string

// The blind spots.
const (
	InCatalog  BlindSpot = "it changes the system catalogs, where racedemo cannot pause it"
	InLanguage BlindSpot = "it runs code in a language that racedemo cannot pause"
	InIndex    BlindSpot = "whether it deadlocks depends on the order of the entries in an exclusion constraint's index"
	NoPause    BlindSpot = "racedemo could not pause it part-way"
	NotAllowed BlindSpot = "the server refused racedemo's pause points in a table or function that it uses"
	SeesPause  BlindSpot = "a worker that looks at locks or activity can see racedemo pause it"
	NoVictim   BlindSpot = "it can be in a deadlock, and racedemo could not make it the victim"
)

// Uncovered is why a search that found nothing is inconclusive.
func Uncovered(sql string, why BlindSpot, runs int) string {
	text := fmt.Sprintf("not every order inside \"%s\" could be run: %s.", brief(sql), why)
	if runs > 0 {
		text += fmt.Sprintf(" Two workers were released together %d times, and nothing broke.", runs)
	}
	return text + " To rule it out, first take a lock, such as pg_advisory_xact_lock(1)."
}

// Untested is why a search in which the workers had nothing to compete for is inconclusive.
func Untested(sql string) string {
	return "nothing was tested: no write or lock found a row in any schedule. Check that @setup inserts the rows that this looks for: " + brief(sql)
}

// Unseeded explains a verdict that can change from one run to the next.
func Unseeded(function string) string {
	return fmt.Sprintf("The outcome depends on the order of values from %s(), which no seed controls. "+
		"So check runs each schedule several times, and replay repeats one until it breaks. "+
		"For the same result every time, use fixed values or a sequence.", function)
}
