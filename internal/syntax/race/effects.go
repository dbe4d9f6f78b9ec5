package race

// Effects counts the session's \effect commands.
func (s *Session) Effects() int {
	count := 0
	for command := range Walk(s.Body) {
		if _, ok := command.(*Effect); ok {
			count++
		}
	}
	return count
}
