package command_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/command"
	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestASourceWithoutSentencesGetsAnAnswerToWhy(t *testing.T) {
	const answer = `flight-1 has been waiting in dragons for 1h20m, because the scheduler reports "no room".`
	testutil.WantEqual(t, strings.Split(output(t, "-why flight-1"), "\n")[0], answer)

	var printed struct {
		Answer string
		Job    struct {
			ID      string
			Pending map[string]float64
		}
		Facts []struct{ Lines []string }
	}
	testutil.WantEqual(t, json.Unmarshal([]byte(output(t, "-why flight-1 -json")), &printed), nil)
	testutil.WantEqual(t, []string{printed.Answer, printed.Job.ID, printed.Facts[0].Lines[0]}, []string{answer, "flight-1", "4 gpu, 4 cpu, 4Gi memory"})
	testutil.WantEqual(t, printed.Job.Pending, map[string]float64{"gpu": 4, "cpu": 4, "memory": 4 << 30})
}

func TestWhyGoesWithNoOtherOutput(t *testing.T) {
	testutil.Errors(t)
	for _, args := range []string{"-why=", "-why a -watch 1s", "-why a -nodes"} {
		status, _, stderr := execute(t.Context(), new(farm), false, args)
		testutil.WantEqual(t, status, command.ExitUsage)
		wantMatch(t, stderr, "^farm: -why ")
	}
}
