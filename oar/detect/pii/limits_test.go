package pii_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/detecttest"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/pii"
)

func TestMentionLimit(t *testing.T) {
	const reach = 160
	after := func(distance int, number string) string {
		return "SSN," + strings.Repeat(" ", distance-len("SSN,that is ")) + "that is " + number
	}
	detecttest.Check(t, standard, pii.SSN, after(reach, "«219099999»"), after(reach+1, "219099999"))
}

func TestPlainTableLimits(t *testing.T) {
	const columns = 1024
	inColumn := func(n int, number string) string {
		return strings.Repeat("a,", n-1) + "ssn\n" + strings.Repeat("b,", n-1) + number
	}
	longRow := "note,ssn\n" + strings.Repeat("b", 1<<20) + ",«219099999»"
	detecttest.Check(t, standard, pii.SSN,
		inColumn(columns, "«219099999»"), inColumn(columns+1, "219099999"), longRow)
}

func TestInsertLimits(t *testing.T) {
	const listBytes = 2048
	// The bytes count from the bracket that opens the list of columns to the first value that could be a finding.
	after := func(size int, number string) string {
		const start, end = "(a,ssn,", ") VALUES (1,"
		return "INSERT INTO t " + start + strings.Repeat("b", size-len(start+end)) + end + number + ",2)"
	}
	detecttest.Check(t, standard, pii.SSN, after(listBytes, "«219099999»"), after(listBytes+1, "219099999"))
}

func TestLabelLimit(t *testing.T) {
	const reach = 80
	after := func(distance int, number string) string { return fmt.Sprintf("%-*s", distance, "phone") + number }
	detecttest.Check(t, standard, pii.Phone, after(reach, "«4155550123»"), after(reach+1, "4155550123"))
}
