// Package llm is the area for the optional language model. This package talks to OpenAI-compatible
// servers, within deadlines and size limits. values has a model choose values for requests, and fix
// reads its patches. What a model returns is untrusted, and never decides a verdict.
package llm
