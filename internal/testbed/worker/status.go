package worker

// Status is how a worker that did not fail says that it ended.
type Status struct {
	// Text is such as "HTTP 409" or "exit status 3". It is empty for an exit status of 0.
	Text string
	// Refused means that the status says that the work was not done.
	Refused bool
}

// Reporter is a Group whose workers end with a status.
type Reporter interface {
	// Status is how a worker last ended.
	Status(number int) Status
}
