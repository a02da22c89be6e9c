// Package host is the area for the machine that loadgate runs on: its variables, processes, sandbox,
// locks, ports and disk, and the throwaway database servers. It knows nothing of repositories or runs.
package host
