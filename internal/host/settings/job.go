package settings

// Job is what a GitHub Actions job tells loadgate. The runner and the Action set these, so the
// manual's table leaves them out.
type Job struct {
	APIURL     string `env:"GITHUB_API_URL"`
	Token      string `env:"GITHUB_TOKEN"`
	Repository string `env:"GITHUB_REPOSITORY"`
	Workspace  string `env:"GITHUB_WORKSPACE"`
}
