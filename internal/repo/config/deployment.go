package config

// DeploymentURL stands, as the whole of target.head, for the URL that head's deployment reports.
const DeploymentURL = "{deployment}"
