package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var (
	errDivision       = errors.New("division by zero (OAR-EXPR-14)")
	errIntOverflow    = errors.New("the result does not fit a 64-bit int (OAR-EXPR-15)")
	errDoubleOverflow = errors.New("the result is not a finite double (OAR-EXPR-14)")
)

// arithmetic applies an operator to two operands of type Int, or two of type Double.
func (e *Env) arithmetic(operator string, typ Type, a, b Value) Value {
	if (operator == "/" || operator == "%") && b.promoted() == 0 {
		return e.raise(errDivision)
	}
	if typ == Int {
		result, fits := intArithmetic(operator, a.Int(), b.Int())
		if !fits {
			return e.raise(errIntOverflow)
		}
		return IntValue(result)
	}
	result := doubleArithmetic(operator, a.Double(), b.Double())
	if !finite(result) {
		return e.raise(errDoubleOverflow)
	}
	return DoubleValue(result)
}

// intArithmetic also reports whether the result fits 64 bits. Go's / and %
// truncate toward zero, as OAR-EXPR-21 requires.
func intArithmetic(operator string, a, b int64) (result int64, fits bool) {
	negatesLeastInt := a == math.MinInt64 && b == -1
	switch operator {
	case "+":
		return a + b, (a+b > a) == (b > 0)
	case "-":
		return a - b, (a-b < a) == (b > 0)
	case "*":
		return a * b, b == 0 || a*b/b == a && !negatesLeastInt
	case "/":
		return a / b, !negatesLeastInt
	}
	return a % b, true
}

func doubleArithmetic(operator string, a, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	return a / b
}

func finite(f float64) bool { return !math.IsInf(f, 0) && !math.IsNaN(f) }

// FormatDouble returns the canonical decimal form of a finite double
// (OAR-COPY-10).
func FormatDouble(f float64) string {
	if f == 0 {
		return "0.0"
	}
	s := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(s, ".") {
		s += ".0"
	}
	return s
}
