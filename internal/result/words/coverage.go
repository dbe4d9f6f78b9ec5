package words

// Together is what a worker does at a mark that releases two.
func Together(other string) string { return "sent at the same moment as " + other + "'s" }
