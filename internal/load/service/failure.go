package service

// The stages at which a side can fail.
const (
	StageCheckout = "checkout"
	StageEnv      = "env"
	StageBuild    = "build"
	StageNeed     = "need"
	StageSeed     = "seed"
	StageStart    = "start"
	StageReady    = "ready"
	StageSignUp   = "signup"
	StageTest     = "test"
)

// Failure is why a side could not be built or started. Its text is redacted.
type Failure struct {
	Stage string
	// Message is a clause that says what happened and, where that is known, what to do.
	Message string
	// Log is the end of the command's output. It may be empty.
	Log string
	// Ports are those on which the service listened in place of its own.
	Ports []int

	cause error
}

func (f *Failure) Error() string {
	if f.Log == "" {
		return f.Message
	}
	return f.Message + "\n" + f.Log
}

// Unwrap lets a caller tell such causes as *config.UnsetError and pgserver.ErrNotInstalled.
func (f *Failure) Unwrap() error { return f.cause }

func (s *Spec) fail(stage string, cause error, log *logFile) *Failure {
	return &Failure{Stage: stage, Message: s.Redactor.String(cause.Error()), Log: log.tail(), cause: cause}
}
