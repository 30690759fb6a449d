package yarn_test

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/yarn"
)

func TestEveryFormOfAResponseReadsTheSame(t *testing.T) {
	for _, text := range []string{
		`{"apps":{"app":[{"id":"a","state":"RUNNING","queue":"q","allocatedMB":2048,"startedTime":1700000000000,"elapsedTime":5000}]}}`,
		"\ufeff{\"apps\": {\"app\":\r\n" + `{"id":"a","state":"RUNNING","queue":"q","allocatedMB":"2048","startedTime":1.7e12,"elapsedTime":5000.0,"user":null,"x":[[{}]]}}}` + "\r\n",
		`{"apps":{"app":{"id":"a","name":"\":NaN","state":"RUNNING","queue":"q","allocatedMB":2048,"startedTime":1700000000000,"elapsedTime":5000,
			"queueUsagePercentage":Infinity,"clusterUsagePercentage":NaN}}}`,
		`{"apps":{"app":{"id":"a","name":2024,"user":true,"state":"RUNNING","queue":"q","allocatedMB":2048,"startedTime":"1700000000000","elapsedTime":5000,
			"unmanagedApplication":"false","resourceInfo":"","resourceRequests":[null,""],"resourceSecondsMap":{"entry":null},"finishedTime":"","x":-Infinity}}}`,
		`<?xml version="1.0" encoding="UTF-16"?><apps><app><id>a</id><state>RUNNING</state><queue>q</queue><allocatedMB> 2048 </allocatedMB>
			<startedTime>1700000000000</startedTime><elapsedTime>5000</elapsedTime></app></apps>`,
	} {
		r := testutil.NewRig(t)
		reading := testutil.Must(yarn.Decode(iotest.OneByteReader(strings.NewReader(text))))
		testutil.Must(yarn.New(r.Registry, "east")).Record(reading)
		r.Want("cluster.scheduler.memory.allocated queue=q", 2*gib)
		testutil.WantEqual(t, reading.Time().Unix(), 1700000005)
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(" ", min(len(p), 1<<16))), nil
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		`{"apps":{"app":[{"id":"a"`:                                "cut off",
		`<apps><app><id>a`:                                         "cut off",
		`{"apps":{"app":[{"id":"a",}]}}`:                           "malformed JSON",
		`{"apps":null}{"apps":null}`:                               "more follows the object",
		`{"apps":null,"nodes":null}`:                               `"nodes" follows the response`,
		`{"apps":[]}`:                                              `"/apps" has an unexpected type`,
		`<apps/><apps/>`:                                           "more follows the root",
		`<apps><app/></apps>`:                                      "application 1 has no id",
		`<apps><app><allocatedMB>x</allocatedMB></app></apps>`:     `allocatedMB is "x"`,
		`{"apps":null}]`:                                           "malformed JSON",
		`{"apps":null} 1`:                                          "more follows the object",
		`{"app":[{"id":"a"}]}`:                                     "save the whole response",
		`{}`:                                                       "no element",
		`{"apps":{"app":["@{id=a}"]}}`:                             `"/apps/app/0" is a text`,
		`{"nodes":{"node":[{"id":"n"}]}}`:                          "node 1 has no id or no state",
		`{"apps":{"app":{"allocatedMB":"2 GB"}}}`:                  `allocatedMB is "2 GB", which is not a number`,
		`{"apps":{"app":{"memorySeconds":Infinity}}}`:              `memorySeconds is "Infinity", which is not a number`,
		`{"nodes":{"node":{"totalResource":"@{memory=1}"}}}`:       "-Depth 100",
		`{"scheduler":{"schedulerInfo":{"type":"fifoScheduler"}}}`: "neither the Capacity nor the Fair",
		`{"RemoteException":{"message":"no\u001b"}}`:               `"no\x1b"`,
		`<html><body>Sign in</body></html>`:                        "HTML page",
	} {
		_, err := yarn.Decode(strings.NewReader(`{"nodes":null}`), strings.NewReader(text))
		testutil.WantError(t, err, "yarn: response 2: ")
		testutil.WantError(t, err, want)
	}
	_, err := yarn.Decode(spaces{})
	testutil.WantError(t, err, "over the limit of 256 MiB")
}

func FuzzDecode(f *testing.F) {
	f.Add(yarntest.CapacityScheduler, `{"apps":{"app":[`+app{ID: "a", Queue: "etl", Used: resource(1, 1), Pending: resource(1, 0)}.JSON()+"]}}")
	f.Fuzz(func(t *testing.T, first, second string) {
		reg := testutil.NewRig(t).Registry
		reading, _ := yarn.Decode(strings.NewReader(first), strings.NewReader(second))
		recorder := testutil.Must(yarn.New(reg, "east"))
		recorder.Record(reading)
		for queue, q := range recorder.Scheduler().Snapshot().Queues {
			if q.Allocated.Memory < 0 || q.Pending.MilliCPU < 0 {
				t.Errorf("%s has %+v", queue, q)
			}
		}
	})
}

// allocated returns the bytes that the process has allocated so far.
func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestNonsenseIsRefusedEarlyAndInLittleMemory(t *testing.T) {
	for _, c := range []struct{ head, repeated, want string }{
		{`{"apps":{"x":`, "[", "200 levels of nesting"},
		{`{"scheduler":{"schedulerInfo":`, `{"queues":{"queue":`, "200 levels of nesting"},
		{`<apps>`, "<a>", "200 levels of nesting"},
		{`{"apps":{"app":[`, "{},", "application 1 has no id"},
		{`{"nodes":{"node":[`, "{},", "node 1 has no id"},
		{`{"apps":{"x":[`, "{},", "250000 elements in one list"},
		{`{"apps":{"app":{"resourceRequests":[`, "{},", "250000 elements in one list"},
		{`{"apps":{`, `"app":null,`, "250000 elements in one list"},
		{`<apps>`, "<a/>", "250000 elements in one list"},
	} {
		text := strings.NewReader(c.head + strings.Repeat(c.repeated, 16<<20/len(c.repeated)))
		before := allocated()
		_, err := yarn.Decode(text)
		testutil.WantError(t, err, c.want)
		if mib, read := (allocated()-before)>>20, (text.Size()-int64(text.Len()))>>20; mib > 100 || read > 3 {
			t.Errorf("%s%s… allocated %d MiB, and %d MiB were read", c.head, c.repeated, mib, read)
		}
	}
}

func TestQueuesMayBeSixtyDeep(t *testing.T) {
	queues := strings.Repeat(`"queues":{"queue":[{"queueName":"q",`, 60) + `"AMResourceLimit":` + resource(1, 1) + strings.Repeat("}]}", 60)
	recorder := testutil.Must(yarn.New(testutil.NewRig(t).Registry, "east"))
	recorder.Record(testutil.Must(yarn.Decode(strings.NewReader(`{"scheduler":{"schedulerInfo":{"queueName":"root",` + queues + "}}}"))))
	testutil.WantEqual(t, len(recorder.Scheduler().Snapshot().Parents), 61)
}

// atEnd is an empty reader that calls a function.
type atEnd func()

func (f atEnd) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

// A context ends the reading of a body, but could not end work that is left after the last byte.
func TestAResponseIsDecodedWhileItIsRead(t *testing.T) {
	text, before, atLastByte := largeResponse(2000), allocated(), uint64(0)
	testutil.Must(yarn.Decode(io.MultiReader(strings.NewReader(text), atEnd(func() { atLastByte = allocated() }))))
	if after := allocated(); after-atLastByte > (after-before)/5 {
		t.Errorf("%d of %d bytes were allocated after the last was read", after-atLastByte, after-before)
	}
}
