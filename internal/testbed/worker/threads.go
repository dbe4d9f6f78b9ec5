package worker

// Threads is a Pacer that can pace a worker which has statements pending on several
// connections at once. Each is the next step of a thread, and so a choice of its own.
// Thread 0 is paced by the Pacer itself, and is running at the start.
//
// A thread is started by one that is running, before that one announces its own next step.
// So when no thread is running, all that the worker sends next is known.
type Threads interface {
	// MaxThreads is how many a worker may have.
	MaxThreads() int
	// Start sets an idle thread running, and returns its pacer.
	Start(thread int) Pacer
	// StartLate is Start for a call that has had to wait for a connection from a pool. Whichever
	// step has now freed one, all that must come before the call is the latest step of cause.
	StartLate(thread, cause int) Pacer
	// Follows says that a running thread's next step could not have been sent before the latest steps of others.
	Follows(thread int, others ...int)
	// Stop says that a running thread has nothing to send, and becomes idle.
	Stop(thread int, inTransaction bool)
	// End says that the worker ends with this running thread. Any other's Await fails.
	End(thread int)
}
