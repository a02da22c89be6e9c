package settings

import "strings"

// Server is what only `loadgate serve` reads.
type Server struct {
	AppID          Positive  `env:"LOADGATE_GITHUB_APP_ID" want:"the App ID, a number on the App's settings page" doc:"The App ID. Required"`
	PrivateKeyFile string    `env:"LOADGATE_GITHUB_PRIVATE_KEY_FILE" doc:"The App's .pem file. Required"`
	WebhookSecret  string    `env:"LOADGATE_GITHUB_WEBHOOK_SECRET" spaces:"kept" doc:"The webhook's secret. Required"`
	APIURL         string    `env:"LOADGATE_GITHUB_API_URL" envDefault:"https://api.github.com/" doc:"For Enterprise Server, https://HOST/api/v3/"`
	Listen         string    `env:"LOADGATE_LISTEN" envDefault:":8080" doc:"The address to listen on"`
	MetricsListen  string    `env:"LOADGATE_METRICS_LISTEN" doc:"The address of /metrics, which asks for no login. Unset: 127.0.0.1:9810, or a free port if that is taken"`
	PublicURL      URL       `env:"LOADGATE_PUBLIC_URL" want:"like https://loadgate.example.com" doc:"Where people reach the server. Checks and comments then link to the run's page"`
	OperatorToken  string    `env:"LOADGATE_OPERATOR_TOKEN" doc:"Opens the operator's page. 16 characters or more"`
	Workers        int       `env:"LOADGATE_WORKERS" envDefault:"2" want:"a number from 0 to 1000" doc:"Runs at once. With 0 the server only receives and publishes"`
	GrantsFile     string    `env:"LOADGATE_GRANTS_FILE" doc:"The YAML file that grants secrets and targets to repositories"`
	Owners         string    `env:"LOADGATE_OWNERS" doc:"The organizations and users to serve, with commas between. Unset: all"`
	Sandbox        string    `env:"LOADGATE_SANDBOX" doc:"off runs pull requests' code with no sandbox"`
	Role           string    `env:"LOADGATE_ROLE" envDefault:"all" doc:"all, receiver or worker"`
	ReceiverURL    URL       `env:"LOADGATE_RECEIVER_URL" want:"where this worker reaches the receiver, such as http://receiver:8080" doc:"Where a worker reaches the receiver"`
	WorkerToken    string    `env:"LOADGATE_WORKER_TOKEN" doc:"Shared by receivers and workers. 16 characters or more"`
	Retention      Retention `env:"LOADGATE_RETENTION" envDefault:"30d" want:"a time such as 30d or 12h, or 0 to keep everything" doc:"How long ended runs are kept. 0 keeps everything"`
	RemovalGrace   Retention `env:"LOADGATE_REMOVAL_GRACE" envDefault:"30d" want:"a time such as 30d or 12h, or 0 to keep everything" doc:"How long a repository's memory, lessons and acceptances are kept once the App is removed from it. 0 keeps everything"`
	SweepEvery     Retention `env:"LOADGATE_SWEEP_EVERY" envDefault:"1d" want:"a time such as 1d or 12h, or 0 for no sweeps" doc:"How often each repository's default branch is swept, if it has moved. 0 turns sweeps off"`
	CacheLimit     Size      `env:"LOADGATE_CACHE_LIMIT" want:"a size such as 20GB, above zero" doc:"The size above which idle mirrors and caches are deleted before a run. Unset: only when the disk is full"`
	LogFormat      string    `env:"LOADGATE_LOG_FORMAT" envDefault:"text" doc:"text or json"`
}

// SandboxOff reports whether code is to run with no sandbox.
func (s Server) SandboxOff() bool { return strings.EqualFold(s.Sandbox, "off") }
