// Package deploy has no code. Its tests cover what the repository ships besides Go (the chart, the
// compose file, the workflows and the Action), and loadgate's side of GitHub's published contract.
package deploy
