package javatext_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/binlog2kafka/binlog2kafka/internal/javatext"
)

// The expected values are what Java 25 printed.

func TestNumbers(t *testing.T) {
	for f, want := range map[float64]string{
		1e-3: "0.001", 9.999e-4: "9.999E-4", 1e7: "1.0E7", 9999999.5: "9999999.5", 2e23: "2.0E23", 5e-324: "4.9E-324",
		1e23: "1.0E23", 123456789.125: "1.23456789125E8", 100: "100.0", -1.5e-10: "-1.5E-10",
	} {
		assert.Equal(t, "E."+want, string(javatext.AppendFloat([]byte("E."), f, 64)))
	}
	for plain, want := range map[string]string{
		"0.000001": "0.000001", "0.0000001": "1E-7", "-0.00000012": "-1.2E-7", "0.0000000000": "0E-10", "0.000000": "0.000000", "0.00": "0.00", "12.50": "12.50",
	} {
		assert.Equal(t, want, string(javatext.AppendDecimal(nil, []byte(plain))))
	}
}

func TestHashCode(t *testing.T) {
	for text, want := range map[string]int32{"": 0, "shop": 3529462, "document": 861720859, "😀é": 54960102} {
		assert.Equal(t, want, javatext.HashCode([]byte(text)), text)
	}
}
