package trimtab

import (
	"crypto/sha256"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ContentHash is the SHA-256 of a value's JSON with sorted members, in hexadecimal. A label takes only 63 of its 64
// characters.
func ContentHash(value any) (string, error) {
	sorted, err := plain(value)
	if err != nil {
		return "", err
	}
	text, err := encode(sorted)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text))), err
}

// Quantity is an amount such as 100m or 1.5Gi. Write one back as its [Quantity.Millis] and "m".
type Quantity struct{ amount big.Rat }

// ParseQuantity reads a quantity.
func ParseQuantity(text string) (*Quantity, error) {
	// Not a global, which every call of every plugin would compile.
	form := regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]?))$`)
	var quantity Quantity
	if found := form.FindStringSubmatch(text); found != nil {
		exponent := found[3]
		if exponent == "" {
			exponent = strconv.Itoa(3*slices.Index([]string{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"}, found[4]) - 9)
		}
		_, isNumber := quantity.amount.SetString(found[1] + "e" + exponent)
		if found[2] != "" {
			quantity.amount.Mul(&quantity.amount, big.NewRat(1<<(10*(strings.Index("KMGTPE", found[2])+1)), 1))
		}
		if isNumber && quantity.inSteps(1e9).BitLen() < 128 {
			return &quantity, nil
		}
	}
	return nil, fmt.Errorf("%q is not a quantity such as 100m or 1.5Gi", text)
}

// Units is the amount in whole units, such as bytes, rounded away from zero.
func (q *Quantity) Units() *big.Int { return q.inSteps(1) }

// Millis is the amount in thousandths, such as millicores, rounded away from zero.
func (q *Quantity) Millis() *big.Int { return q.inSteps(1000) }

func (q *Quantity) inSteps(perUnit int64) *big.Int {
	scaled := new(big.Int).Mul(q.amount.Num(), big.NewInt(perUnit))
	steps, rest := scaled.QuoRem(scaled, q.amount.Denom(), new(big.Int))
	return steps.Add(steps, big.NewInt(int64(rest.Sign())))
}
