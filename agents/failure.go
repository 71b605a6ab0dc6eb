package agents

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Fault says what the engine should do about a failure.
type Fault string

// The kinds of failure.
const (
	Terminal  Fault = "terminal" // the call gives null
	Passing   Fault = "passing"  // worth another try: overload, a rate limit, a dropped connection
	Quota     Fault = "quota"    // the run is suspended
	Auth      Fault = "auth"     // a refused or missing key; the run is suspended
	Missing   Fault = "missing"  // the program is not installed; the run is suspended
	OffSchema Fault = "schema"   // every answer missed the schema; the call throws
)

// Failure is an error that a back end has classified.
type Failure struct {
	Fault      Fault
	Message    string        // what happened and, where there is one, the fix
	RetryAfter time.Duration // the wait that the provider asked for, if any
}

func (f *Failure) Error() string { return f.Message }

// Failf makes a Failure.
func Failf(fault Fault, format string, args ...any) *Failure {
	return &Failure{Fault: fault, Message: fmt.Sprintf(format, args...)}
}

// Phrases by which providers and agent programs name a fault, in lower case.
// A spent quota and a rate limit share status 429, so only words tell them apart.
var (
	quotaPhrases = []string{
		"insufficient_quota", "quota exceeded. check your", "exceeded your current quota", "credit balance",
		"insufficient credits", "insufficient balance", "out of credits", "billing_error", "usage limit",
		"usage_limit", "spend limit", "spend cap", "out of usage", "out of extra usage", "to use codex with your",
		"daily quota", "exhausted your capacity", "terminalquotaerror", "spending cap", "credits are depleted",
		"exceeded_current_quota_error", "usagelimiterror",
	}
	authPhrases = []string{
		"invalid api key", "invalid x-api-key", "incorrect api key", "api key not valid", "api key is missing",
		"api_key_invalid", "authentication_error", "authentication_failed", "authentication required",
		"not logged in", "run /login", "set an auth method", "token has expired", "missing environment variable",
		"could not be refreshed", "failed to authenticate", "token refresh failed: 4", "disabled organization",
		"organization has been disabled",
	}
	passingPhrases = []string{
		"overloaded", "rate limit", "rate_limit", "too many requests", "high demand", "at capacity",
		"internal server error", "server_error", "api_error", "service unavailable", "timed out",
		"connection error", "connection reset", "connection refused", "unable to connect", "cannot connect",
		"econnreset", "econnrefused", "fetch failed", "error sending request", "stream disconnected",
		"connection to the api was lost", "stream ended without", "database is locked", "failed query",
	}
	// As in "You've hit your weekly limit", or that of a model.
	ownLimit     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:hit|reached) your (\w+ )?limit`) })
	waitInText   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`please retry in ([\d.]+m?s)`) })
	statusInText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:status(?: ?code)?|code|api error|http)\\?"?[:= ]+([45]\d\d)\b`)
	})
)

// Classify names the fault behind a provider's refusal. Without an HTTP status
// it looks for one in the message, which is all that some programs pass on.
func Classify(status int, message string) *Failure {
	text := strings.ToLower(message)
	f := &Failure{Fault: faultOf(status, text), Message: Clip(strings.TrimSpace(message), 2000)}
	// Google words a rate limit as a spent quota. It names a wait for both, which
	// is of no use if the limit is a day's, or zero.
	if m := waitInText().FindStringSubmatch(text); m != nil && !strings.Contains(text, "perday") && !strings.Contains(text, "limit: 0") {
		f.Fault = Passing
		f.RetryAfter, _ = time.ParseDuration(m[1])
	}
	return f
}

func faultOf(status int, text string) Fault {
	if status == 0 {
		if m := statusInText().FindStringSubmatch(text); m != nil {
			status, _ = strconv.Atoi(m[1])
		}
	}
	says := func(phrases []string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	switch limit := ownLimit().FindStringSubmatch(text); {
	case strings.Contains(text, "not your usage limit"):
		return Passing
	case status == http.StatusPaymentRequired, says(quotaPhrases), limit != nil && limit[1] != "rate ":
		return Quota
	case status == http.StatusUnauthorized, status == http.StatusForbidden, says(authPhrases):
		return Auth
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return Passing
	case status == 0 && says(passingPhrases):
		return Passing
	}
	return Terminal
}
