package measure

// Harness is the text of the k6 script that times the traffic.
func Harness() string { return string(harness) }
