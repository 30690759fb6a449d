package yarn_test

import (
	"testing"
	"time"
)

func TestAPartitionsQuotaIsUsedOnlyInThatPartition(t *testing.T) {
	run(t, func(_ *testing.T, r *rig) {
		r.Apps = []app{
			{ID: "a", User: "u", Queue: "train", Partition: "a100", Submitted: time.Now(), Launched: time.Now(), Used: resource(2, 2)},
			{ID: "b", User: "v", Queue: "train", Submitted: time.Now(), Launched: time.Now(), Used: resource(3, 0)},
		}
		r.pollAfter(30)
		r.WantAll(figures{"account.cpu.quota_used queue=root.ml.train pool=a100": 2, "account.cpu.quota_used queue=root.ml.train pool=": 3})
	})
}
