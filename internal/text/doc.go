// Package text is the area for words and numbers: how they are formatted (format), read from a file
// (textfile), stripped of secrets (redact) and logged (calllog), and the /loadtest commands (slashcmd).
// It imports no other area.
package text
