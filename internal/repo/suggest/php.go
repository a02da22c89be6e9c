package suggest

import (
	"path"
	"strings"
)

func phpServices(p *project) []Guess {
	entry := p.first("public/index.php", "web/index.php", "index.php")
	if entry == "" {
		return nil
	}
	s := Guess{
		stack: "PHP", build: "composer install --no-dev --no-interaction --no-scripts --optimize-autoloader",
		start: "php -d opcache.enable_cli=1 -d variables_order=EGPCS -S 127.0.0.1:$PORT -t " + path.Dir(entry),
		// The built-in server otherwise takes one request at a time.
		env: []variable{{"PHP_CLI_SERVER_WORKERS", "8"}},
	}
	switch manifest := p.read("composer.json"); {
	case p.has("artisan"):
		s.stack, s.seed = "PHP (Laravel)", "php artisan migrate --force"
		s.userSeeds = []string{"php artisan db:seed --force"}
		// The key must be 32 bytes long, as the throwaway secret is.
		s.env = append(s.env, variable{"APP_ENV", "production"}, variable{"APP_DEBUG", "false"}, variable{"APP_KEY", throwawaySecret}, variable{"LOG_CHANNEL", "stderr"})
	case strings.Contains(manifest, "symfony/framework-bundle"):
		s.stack, s.before = "PHP (Symfony)", []string{touchDotenv}
		s.env = append(s.env, variable{"APP_ENV", "prod"}, variable{"APP_DEBUG", "0"}, variable{"APP_SECRET", throwawaySecret})
		if strings.Contains(manifest, "doctrine-migrations") {
			s.seed, s.otherSeeds = "php bin/console doctrine:migrations:migrate -n", []string{"php bin/console doctrine:schema:create"}
		}
	}
	s.addDrivers(p.mentions("pgsql"), p.mentions("mysql"))
	return []Guess{s}
}
