package suggest

import "regexp"

var (
	sinatraApp  = regexp.MustCompile(`(?m)^require ["']sinatra["']`)
	railsHealth = regexp.MustCompile(`get ["']/?(\w+)["'] *(?:=>|, *to:) *["']rails/health`)
)

func rubyServices(p *project) []Guess {
	uses := func(gems string) bool {
		return regexp.MustCompile(`(?m)^\s*gem ["'](` + gems + `)["']`).MatchString(p.read("Gemfile"))
	}
	s := Guess{
		stack: "Ruby", build: "bundle config set --local path vendor/bundle && bundle install",
		// The machine's own gems serve where no gem server can be reached.
		otherBuilds: []string{"bundle install --local"},
		env:         []variable{{"BUNDLE_WITHOUT", "development:test"}, {"RACK_ENV", "production"}},
	}
	switch app, isSinatra := p.search(sinatraApp); {
	case p.has("config/application.rb") && uses("rails|railties"):
		s.stack, s.start, s.seed = "Ruby (Rails)", "bundle exec rails server -b 127.0.0.1 -p $PORT", "bundle exec rails db:prepare"
		s.otherSeeds = []string{"bundle exec rails db:schema:load", "bundle exec rails db:migrate"}
		s.userSeeds = []string{"bundle exec rails db:seed"}
		s.env = append(s.env, variable{"RAILS_ENV", "production"}, variable{"RAILS_LOG_TO_STDOUT", "true"}, variable{"SECRET_KEY_BASE", throwawaySecret})
		if route := capture(railsHealth, p.read("config/routes.rb")); route != "" {
			s.ready = "/" + route
		}
	case p.has("config.ru") && uses("puma"):
		s.start = "bundle exec puma -b tcp://127.0.0.1:$PORT"
	case p.has("config.ru"):
		s.start = "bundle exec rackup -o 127.0.0.1 -p $PORT"
	case isSinatra:
		s.start = "bundle exec ruby " + shellWord(app.file) + " -o 127.0.0.1 -p $PORT"
	default:
		return nil
	}
	if s.seed == "" && p.has("Rakefile") {
		s.otherSeeds = []string{"bundle exec rake db:migrate"}
	}
	s.addDrivers(uses("pg"), uses("mysql2|trilogy"))
	if uses("mysql2") && !uses("pg|sqlite3") {
		s.database = mysql
		s.set("DATABASE_URL", s.databaseURLWith("mysql2://"))
	}
	return []Guess{s}
}
