// Package cli is the area for the terminal and MCP. This package has one file for each command, and
// wires the other areas together. doctor checks a set-up, and mcp serves the state machine to agents.
package cli
