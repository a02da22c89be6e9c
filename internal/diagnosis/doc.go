// Package diagnosis is the area that says why head regressed. This package weighs findings by a table
// of rules, with no model, and points to the changed lines.
//
// The evidence comes from probe, logs and telemetry, which has one package for each kind of source.
// explain writes and screens the analysis. memory and runbook hold what earlier runs and people taught.
package diagnosis
