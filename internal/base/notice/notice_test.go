package notice

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestANoticeIsDueOnceInEachInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New()
		var due []int
		for second := range 130 {
			if l.Due("key", time.Minute) {
				due = append(due, second)
			}
			time.Sleep(time.Second)
		}
		if got := fmt.Sprint(due); got != "[0 60 120]" {
			t.Errorf("due after %s seconds", got)
		}
	})
}

func TestTheOldestNoticeIsForgotten(t *testing.T) {
	for keys, repeated := range map[int]bool{maxKeys: false, maxKeys + 1: true} {
		l := New()
		for i := range keys {
			l.Due(fmt.Sprint(i), Once)
		}
		if got := l.Due("0", Once); got != repeated {
			t.Errorf("after %d notices the first is due: %t", keys, got)
		}
	}
}
