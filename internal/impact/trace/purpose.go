package trace

// Dependency reports whether the path is a manifest or a lock file.
func Dependency(file string) bool { return roleOf(file) == dependencies }
