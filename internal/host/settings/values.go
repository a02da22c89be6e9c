package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errInvalid = errors.New("not a valid value")

func parseDuration(text string) (any, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return nil, errInvalid
	}
	return duration, nil
}

// Positive is a whole number above zero.
type Positive int

func (p *Positive) UnmarshalText(text []byte) error {
	number, err := strconv.Atoi(string(text))
	if *p = Positive(number); err != nil || number <= 0 {
		return errInvalid
	}
	return nil
}

// URL is an http or https URL with no slash at its end, or empty.
type URL string

func (u *URL) UnmarshalText(text []byte) error {
	if *u = URL(strings.TrimRight(string(text), "/")); u.Parsed().Host == "" || u.Parsed().Scheme != "http" && u.Parsed().Scheme != "https" {
		return errInvalid
	}
	return nil
}

// Parsed is never nil.
func (u URL) Parsed() *url.URL {
	parsed, _ := url.Parse(string(u))
	return cmp.Or(parsed, &url.URL{})
}

// Retention is a time that may also be written in days, as 30d, or be zero.
type Retention time.Duration

func (r *Retention) UnmarshalText(text []byte) error {
	written, unit := strings.ToLower(string(text)), time.Duration(1)
	if days, inDays := strings.CutSuffix(written, "d"); inDays {
		written, unit = days+"h", 24
	}
	duration, err := time.ParseDuration(written)
	if *r = Retention(duration * unit); err != nil || duration < 0 || duration > math.MaxInt64/unit {
		return errInvalid
	}
	return nil
}

// Size is a number of bytes.
type Size int64

// A unit is required: a bare 4096 is more likely meant as megabytes than as bytes.
var sizePattern = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) *([KMGT])I?B?$`)

func (s *Size) UnmarshalText(text []byte) error {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(string(text)))
	if match == nil {
		return errInvalid
	}
	number, _ := strconv.ParseFloat(match[1], 64)
	if *s = Size(number * float64(int64(1024)<<(10*strings.Index("KMGT", match[2])))); *s <= 0 {
		return errInvalid
	}
	return nil
}

func (s Size) String() string {
	number, unit := float64(s)/1024, 0
	for ; number >= 1024 && unit < 3; unit++ {
		number /= 1024
	}
	return fmt.Sprintf("%s %cB", strings.TrimSuffix(strconv.FormatFloat(number, 'f', 1, 64), ".0"), "KMGT"[unit])
}
