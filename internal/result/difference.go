package result

// Difference is how an outcome differs from those of the serial orders. The
// violation's own rows are those that the nearest serial order does not leave.
type Difference struct {
	// Name is the anomaly's, such as "lost update", where it has one.
	Name string `json:"anomaly,omitempty"`
	// Tables names the tables that differ.
	Tables []string `json:"tables,omitempty"`
	// SerialRows are the rows that the nearest serial order leaves and this outcome lacks.
	SerialRows []Row `json:"serial_rows,omitempty"`
	// Rule is a @never, with its query, that this outcome breaks and no serial order does.
	Rule string `json:"rule,omitempty"`
}
