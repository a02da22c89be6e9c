// Package settings declares the environment variables that configure loadgate. The system's own, such
// as PATH, are read where they are used. The manual's table is drawn from the tags: doc describes a
// variable, and want says what a valid value is.
package settings

import "time"

// Variables is all of them. A command reads only the parts that it uses, so that a mistake in one of
// the server's variables does not stop a run in a terminal.
type Variables struct {
	Machine  Machine  `title:"Everywhere"`
	Server   Server   `title:"The server"`
	Sandbox  Sandbox  `title:"The sandbox"`
	Profiles Profiles `title:"Profiles"`
	Memory   Memory   `title:"Memory"`
	Models   Models   `title:"Models"`
	Export   Export   `title:"Export"`
}

// Machine is what every command may use.
type Machine struct {
	DataDir     string `env:"LOADGATE_DATA_DIR" doc:"Holds caches, local runs and memory, and a server's mirrors and own Postgres. Unset: loadgate under the user's state folder"`
	DatabaseURL string `env:"LOADGATE_DATABASE_URL" doc:"The server's Postgres, through which the other commands read its runs. Unset: the server runs its own"`
	K6          string `env:"LOADGATE_K6" doc:"The k6 program. Unset: the one on PATH, or the one that make installed"`
	Lock        string `env:"LOADGATE_MACHINE_LOCK" doc:"The file through which runs take turns to measure. Containers take turns only if they share it. Unset: loadgate-machine.lock in /tmp"`
	SourcesFile string `env:"LOADGATE_SOURCES_FILE" doc:"The YAML file that lists the telemetry sources"`
	MCPToken    string `env:"LOADGATE_MCP_TOKEN" doc:"The bearer token for MCP over HTTP"`
}

// Sandbox holds the limits of each confined command, and what it may see and reach.
type Sandbox struct {
	Time      time.Duration `env:"LOADGATE_SANDBOX_TIME" envDefault:"30m" want:"a time such as 30m, above zero" doc:"The longest build and the longest wait for readiness, whatever a config says"`
	Memory    Size          `env:"LOADGATE_SANDBOX_MEMORY" want:"a size such as 4GB, above zero" doc:"Resident and swapped memory. Unset: half of the machine's or the container's"`
	Processes Positive      `env:"LOADGATE_SANDBOX_PROCESSES" envDefault:"4096" want:"a number such as 4096, above zero" doc:"Processes and threads"`
	Disk      Size          `env:"LOADGATE_SANDBOX_DISK" envDefault:"20GB" want:"a size such as 20GB, above zero" doc:"Files that a command writes"`
	DataSize  Size          `env:"LOADGATE_DATA_SIZE" want:"a size such as 50GB, above zero" doc:"The size of the data folder, where its disk does not show it, as with an emptyDir's sizeLimit. Commands are stopped before they fill it"`
	Output    Size          `env:"LOADGATE_SANDBOX_OUTPUT" envDefault:"4GB" want:"a size such as 500MB, above zero" doc:"All that a command prints. Its log keeps the end"`
	Paths     string        `env:"LOADGATE_SANDBOX_PATHS" doc:"More files and folders to read, with colons between"`
	Hosts     string        `env:"LOADGATE_SANDBOX_HOSTS" doc:"More hosts that builds may reach, such as nexus.example.com:8081, with commas between"`
}

// Profiles bounds the profiling that follows a regression.
type Profiles struct {
	Time time.Duration `env:"LOADGATE_PROFILE_TIME" envDefault:"5s" want:"a time such as 5s, above zero" doc:"The most that profiling may add to a regression. Raise it for requests that take a second or more"`
}

// Memory says how long what was learnt of a repository is kept.
type Memory struct {
	ForgetAfter Retention `env:"LOADGATE_FORGET_AFTER" envDefault:"90d" want:"a time such as 90d or 12h, or 0 to keep everything" doc:"How long drafts, unconfirmed causes and the map's edges are kept. Confirmed lessons stay. 0 keeps everything"`
}

// Models names the optional writer and auditor.
type Models struct {
	URL             URL           `env:"LOADGATE_MODEL_URL" want:"an http or https URL, such as http://localhost:11434/v1" doc:"The base URL of an OpenAI-compatible server, ending in /v1"`
	Name            string        `env:"LOADGATE_MODEL" doc:"The writer's name on that server"`
	Key             string        `env:"LOADGATE_MODEL_API_KEY" doc:"Its bearer token"`
	Timeout         time.Duration `env:"LOADGATE_MODEL_TIMEOUT" envDefault:"20s" want:"a time with its unit, such as 20s" doc:"The deadline of one call. Raise it for a model on a CPU"`
	MaxTokens       Positive      `env:"LOADGATE_MODEL_MAX_TOKENS" envDefault:"1024" want:"a whole number, such as 1024" doc:"The most tokens in a reply. Raise it for a model that thinks first"`
	Embedder        string        `env:"LOADGATE_EMBEDDING_MODEL" doc:"The model on that server whose embeddings rank lessons, or off. Unset: the writer, if the server has embeddings for it"`
	Auditor         string        `env:"LOADGATE_AUDITOR_MODEL" doc:"The auditor's name"`
	AuditorURL      URL           `env:"LOADGATE_AUDITOR_URL" want:"an http or https URL, such as http://localhost:11434/v1" doc:"Its base URL. Unset: the writer's"`
	AuditorKey      string        `env:"LOADGATE_AUDITOR_API_KEY" doc:"Its bearer token. Unset: the writer's, at the same URL only"`
	AuditorProtocol string        `env:"LOADGATE_AUDITOR_PROTOCOL" doc:"chat, or guardian-3.0, -3.1, -3.2, -3.3 or -4.1 for Granite Guardian. Unset: told from its name"`
	K6Server        string        `env:"LOADGATE_K6_MCP" doc:"The k6 MCP server that guides the writer: a URL, or a command such as mcp-k6"`
}

// Export names the collectors that finished runs are sent to.
type Export struct {
	HECURL      URL    `env:"LOADGATE_HEC_URL" want:"an http or https URL, such as https://splunk.example.com:8088" doc:"Splunk's HTTP Event Collector"`
	HECToken    string `env:"LOADGATE_HEC_TOKEN" doc:"Its token"`
	HECIndex    string `env:"LOADGATE_HEC_INDEX" doc:"Its index. Unset: the token's"`
	OTLPURL     URL    `env:"LOADGATE_OTLP_URL" want:"an http or https URL, such as http://localhost:4318" doc:"An OTLP/HTTP receiver. /v1/traces is added, and protobuf is sent"`
	OTLPHeaders string `env:"LOADGATE_OTLP_HEADERS" doc:"NAME=VALUE,NAME=VALUE, with values percent-encoded"`
	CAFile      string `env:"LOADGATE_EXPORT_CA_FILE" doc:"PEM certificates to trust beside the system's"`
}
