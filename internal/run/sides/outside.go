package sides

// Offline reports whether the sides can reach nothing but what the run started.
func (p *Pair) Offline() bool { return p.workspace.Sandbox != nil && p.Change.Settings.Target == nil }
