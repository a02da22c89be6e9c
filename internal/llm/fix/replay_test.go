package fix

import (
	"crypto/sha1" //nolint:gosec // It is how git names a blob.
	"errors"
	"fmt"
	"testing"
)

func TestReplayTakesOnlyNumbersInADeploymentsFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, after string
		allowed     bool
	}{
		{"charts/shop/values.yaml", "pool: 12\n", true},
		{"infra/prod.tfvars", "pool: 12\n", true},
		{"charts/shop/values.yaml", "image: 2\n", false},
		{".github/workflows/ci.yml", "pool: 12\n", false},
		{"tests/settings.yaml", "pool: 12\n", false},
		{".loadgate.yml", "pool: 12\n", false},
	} {
		blob := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(c.after), c.after)) //nolint:gosec // As above.
		diff := fmt.Sprintf("diff --git a/%s b/%[1]s\nindex 1234567..%x 100644\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-pool: 2\n+%[3]s", c.file, blob, c.after)
		_, err := Replay(diff, func(string) ([]byte, error) { return []byte("pool: 2\n"), nil })
		if c.allowed && err != nil || !c.allowed && !errors.Is(err, ErrForbidden) {
			t.Errorf("%s to %q: %v", c.file, c.after, err)
		}
	}
}
