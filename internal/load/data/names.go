package data

import (
	"regexp"
	"strings"

	"github.com/loadgate/loadgate/internal/load/traffic/values"
)

// stem writes a name in any convention as singular words: "OrderItems" is "order_item".
func stem(name string) string {
	words := values.Words(name)
	for i, word := range words {
		words[i] = values.Singular(word)
	}
	return strings.Join(words, "_")
}

func lastWord(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)$`) }
func anyWord(words string) *regexp.Regexp  { return regexp.MustCompile(`(^|_)(` + words + `)(_|$)`) }

// What the stem of a table's name says.
var (
	migrationTable = regexp.MustCompile(`migration|^(schema|alembic|db|database|goose_db)_version|^version$|flyway|databasechangelog|` +
		`^ar_internal|^sequelize_meta|^schema_(info|history)|^atlas_schema|_seq$|^hibernate_|^django_content_type|^typeorm_metadata|^aerich`)
	settingTable = lastWord(`setting|config|configuration|preference|^option`)
	secretTable  = regexp.MustCompile(`(token|secret|credential|api_?key|password_reset|nonce|webauthn)$|webhook|notifier|^oauth|^acme`)
	sessionTable = regexp.MustCompile(`session(_attribute)?$`)
	queueTable   = regexp.MustCompile(`(^|_)(queue|outbox|lock|cache|shedlock)$|(^|_)(celery|qrtz|oban|solid_queue|pgboss|graphile_worker|` +
		`good_job|delayed_job|procrastinate|apscheduler|hangfire|django_q)(_|$)|^river_(job|leader|client|queue)`)
	// lookupTable is a short list that a service often reads whole, on every request.
	lookupTable = lastWord(`role|permission|privilege|scope|type|kind|status|state|priority|currency|country|language|locale|timezone|environment`)
	userTable   = regexp.MustCompile(`user$|(^|_)(account|member|person|customer|admin|employee)$`)
	tenantTable = lastWord(`tenant|organi[sz]ation|org|workspace`)
)

// What the stem of a column's name says.
var (
	queueColumn    = lastWord(`attempt|max_attempt|retry|retry_count|run_at|locked_at|locked_by|queue|queue_name|arg|payload|handler|available_at`)
	jobColumn      = lastWord(`started_at|finished_at|scheduled_at`)
	titleColumn    = lastWord(`title|name|topic|subject`)
	loginColumn    = lastWord(`username|user_name|email|email_address|login|handle`)
	passwordColumn = anyWord(`password|passwd|pwd`)
	// personColumn refers to a user without saying "user".
	personColumn = regexp.MustCompile(`(^|_)(user|owner|creator|author|sender|receiver|recipient|assignee|reporter|actor|follower|followee|\w+ed_by)(_id|_uuid)?$`)
	ownerColumn  = regexp.MustCompile(`^(user|owner)(_id|_uuid)?$`)
	idColumn     = lastWord(`id|uuid|uid|guid`)
	// identityColumn differs from row to row in real data, whether or not the schema demands it.
	identityColumn = regexp.MustCompile(`(^|_)(name|username|filename|title|subject|email|login|handle|slug|sku|isbn|barcode|url|` +
		`uuid|uid|guid|token|reference|ref|number)(_normalized)?$|^(code|hash)$`)
	// choiceColumn holds one of a few words that the service knows, so no other may be put there.
	choiceColumn = regexp.MustCompile(`(^|_)(status|state|type|kind|role|level|priority|severity|visibility|mode|method|format|provider|` +
		`currency|country|language|lang|locale|timezone|theme|colou?r|unit|action|stage|direction|gender|plan|discriminator|dtype)(_name|_code)?$`)
	// variantColumn decides what the row's other columns mean.
	variantColumn = lastWord(`type|kind|discriminator|dtype`)
	// hidingColumn takes a row out of lists, or marks it as broken, once it is set.
	hidingColumn = anyWord(`deleted|removed|archived|discarded|disabled|hidden|revoked|banned|blocked|locked|trashed|error|merged`)
	showingFlag  = anyWord(`active|enabled|visible|published|public|approved|verified|confirmed`)
	timeColumn   = regexp.MustCompile(`(^|_)(at|t|time|timestamp|date|created|updated|modified)$`)
	historyTime  = anyWord(`created|inserted|added|updated?|modified|changed|published|checked|timestamp|^date$`)
	futureTime   = anyWord(`expire|expiry|expiration|until|next|due|deadline`)
	jsonColumn   = lastWord(`json|payload|metadata|meta|config|data|setting|attribute|property|param`)
)

// IsMigrationTable reports whether a table is a migration tool's or an ORM's own bookkeeping.
func IsMigrationTable(name string) bool { return migrationTable.MatchString(stem(name)) }
